"""`Questions`: labelling pairs one call at a time, for programs such as web servers that cannot block for an answer."""

from typing import Annotated, Unpack

from evodedup.api.arguments import checked
from evodedup.api.options import DataOptions, Tables, inputs_of
from evodedup.api.settings import config_of
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.paths import local_path
from evodedup.labelling.screen import PURPOSES, compared
from evodedup.labelling.session import Question, begin
from evodedup.records.inputs import as_sources


class Questions:
    """Offers the pairs that `label` would ask about, one at a time: read `current`, and then call `answer`."""

    @checked
    def __init__(self, *data: Tables, labels: StrPath, **options: Unpack[DataOptions]) -> None:
        """Chooses the first question.

        Args:
            labels: The file to which each answer is saved at once. Asking resumes from the answers that it holds.
        """
        config, sources = config_of(options), as_sources(data)
        check_outputs([labels], inputs_of(options, *sources))
        self._session = begin(sources, local_path(labels), config)
        self._open = self._session.question()

    @property
    def current(self) -> Question | None:
        """The question to answer now. None once more answers would change little."""
        return self._open[1] if self._open else None

    @property
    def answers(self) -> list[bool | None]:
        """The answers so far, in order."""
        return [answer for _, answer in self._session.history]

    @property
    def remark(self) -> str:
        """If the current question checks an earlier answer, a sentence that says so. Otherwise empty."""
        return PURPOSES.get(self.current.purpose, "") if self.current else ""

    def differences(self) -> dict[str, list[list[tuple[str, bool]]]]:
        """Returns the two values of each column as pieces `(text, differs)`, so that differences can be highlighted."""
        return {header: compared(*values) for header, values in self.current.rows().items()} if self.current else {}

    @checked
    def answer(self, same: Annotated[bool | None, "Whether the two records match, or None for unsure."]) -> None:
        """Saves an answer to the current question, and chooses the next."""
        if self._open is None:
            raise InputError("No question is open, so there is none to answer.")
        if same not in (True, False, None):
            raise InputError(f"The answer {same!r} is unclear. Give True, False or None.")
        self._session.record(self._open[0], same)
        self._open = self._session.question()

    def undo(self) -> None:
        """Takes the last answer back, and asks its question again."""
        self._open = self._session.question(self._session.undo())
