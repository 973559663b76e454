"""The errors that a user can fix. Each message says where the problem is and what to do about it.

Messages are written with command-line flags. For Python callers, `--must-agree` is reworded as `must_agree=...`.
"""

import logging
import re

IN_PYTHON = {
    "--golden FILE --rule COLUMN=RULE": "`golden=FILE, rules={COLUMN: RULE}`",
    "--on LEFT=RIGHT": "`on={LEFT: RIGHT}`",
    "--to sql": 'with `to="sql"`',
    "--scheduler": "`Model.apply_on`",
    **{f"--link {kind}": f'`link="{kind}"`' for kind in ("one-to-one", "many-to-one")},
    **{f"--{name}": f"`evodedup.read({name}=...)`" for name in ("encoding", "separator", "record", "sheet")},
}
"""The Python wording of the flags that are not simply a keyword argument of the same name."""
QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")"""  # matches quoted user text, in which flags must not be reworded
FLAG = rf"(?<![^\s(])(?:{'|'.join(IN_PYTHON)}|--[a-z]+(?:-[a-z]+)*)(?![\w-]|\.\w)"


def _for_python(message: str) -> str:
    return re.sub(f"{QUOTED}|({FLAG})", lambda found: _argument(found[1]) if found[1] else found[0], message)


def _argument(flag: str) -> str:
    return IN_PYTHON.get(flag) or f"`{flag.removeprefix('--').replace('-', '_')}=...`"


def _reword_notice(record: logging.LogRecord) -> bool:
    """Rewords flags in the log format string, never in its arguments (user data). `with_flags` keeps the original."""
    record.with_flags, record.msg = record.msg, _for_python(str(record.msg))
    return True


logging.getLogger("evodedup").addFilter(_reword_notice)


class EvodedupError(Exception):
    """The base of every error that evodedup raises on purpose."""

    @property
    def with_flags(self) -> str:
        """The message for the command line."""
        return super().__str__()

    def __str__(self) -> str:
        return _for_python(self.with_flags)


class InputError(EvodedupError):
    """Data, labels, a configuration or an option cannot be used as given."""


class FormulaError(EvodedupError):
    """A formula's text is wrong."""


class ModelError(EvodedupError):
    """A model file is damaged, or from a later release."""


class OutputError(EvodedupError):
    """A result could not be written. Earlier files are left as they were."""
