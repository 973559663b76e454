"""The errors that a user can mend. Each message names the place and the remedy."""

import re

IN_PYTHON = {
    "--golden FILE --rule COLUMN=RULE": "`golden=FILE, rules={COLUMN: RULE}`",
    "--on LEFT=RIGHT": "`on={LEFT: RIGHT}`",
    "--to sql": 'with `to="sql"`',
    "--scheduler": "`Model.apply_on`",
    **{f"--{name}": f"`evodedup.read({name}=...)`" for name in ("encoding", "separator", "record", "sheet")},
}
"""The flags that are not simply a keyword argument of the same name."""
QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")"""  # the user's own text, which stays as it is
FLAG = rf"(?<![^\s(])(?:{'|'.join(IN_PYTHON)}|--[a-z]+(?:-[a-z]+)*)(?![\w-]|\.\w)"


class EvodedupError(Exception):
    """The base of every error that evodedup raises on purpose.

    A message is written with the command line's flags. As text, the error names Python's arguments in their place.
    """

    @property
    def with_flags(self) -> str:
        """The message for the command line."""
        return super().__str__()

    def __str__(self) -> str:
        return re.sub(
            f"{QUOTED}|({FLAG})", lambda found: _argument(found[1]) if found[1] else found[0], self.with_flags
        )


def _argument(flag: str) -> str:
    return IN_PYTHON.get(flag) or f"`{flag.removeprefix('--').replace('-', '_')}=...`"


class InputError(EvodedupError):
    """Data, labels, a configuration or an option cannot be used as given."""


class FormulaError(EvodedupError):
    """A formula's text is wrong."""


class ModelError(EvodedupError):
    """A model file is damaged, or from a later release."""


class OutputError(EvodedupError):
    """A result could not be written. Earlier files are left as they were."""
