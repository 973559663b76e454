"""`Questions`: asking step by step, for programs that cannot wait inside a function for each answer."""

from typing import Unpack

from evodedup.api.arguments import checked
from evodedup.api.options import DataOptions
from evodedup.api.settings import files_named, settings_of
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.paths import local_path
from evodedup.labelling.screen import PURPOSES, compared
from evodedup.labelling.session import Question, begin
from evodedup.records.inputs import Data, as_sources
from evodedup.results.delivery import input_paths


class Questions:
    """The questions of `label`, one at a time."""

    @checked
    def __init__(self, *data: Data, labels: StrPath, **options: Unpack[DataOptions]) -> None:
        """Finds the first question.

        Args:
            data: As in `train`.
            labels: The file to which each answer is saved at once. Asking goes on from the answers that it holds.
        """
        settings, sources = settings_of(options), as_sources(data)
        check_outputs([labels], input_paths(*sources, *files_named(options)))
        self._session = begin(sources, local_path(labels), settings)
        self._open = self._session.question()

    @property
    def current(self) -> Question | None:
        """The question to answer now. None if further answers are expected to change little."""
        return self._open[1] if self._open else None

    @property
    def answers(self) -> list[bool | None]:
        """All so far, in order."""
        return [answer for _, answer in self._session.history]

    @property
    def remark(self) -> str:
        """Why the current question checks an earlier answer, if it does."""
        return PURPOSES.get(self.current.purpose, "") if self.current else ""

    def differences(self) -> dict[str, list[list[tuple[str, bool]]]]:
        """For each column, the current question's two values in pieces, each with whether the other value lacks it."""
        return {header: compared(*values) for header, values in self.current.rows().items()} if self.current else {}

    def answer(self, same: bool | None) -> None:
        """Saves an answer to the current question, and chooses the next.

        Args:
            same: Whether the two records are the same thing, or None for unsure.
        """
        if self._open is None:
            raise InputError("No question is open, so there is none to answer.")
        if same not in (True, False, None):
            raise InputError(f"The answer {same!r} is unclear. Give True, False or None.")
        self._session.record(self._open[0], same)
        self._open = self._session.question()

    def undo(self) -> None:
        """Takes the last answer back, and asks its question again."""
        self._open = self._session.question(self._session.undo())
