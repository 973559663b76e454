"""One reference, in whichever format it came."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    format: str
    start: int
    """The position of its first character in the text of its file."""
    text: str
    """The record as it stands in the file."""
    ris_fields: Callable[[], list[tuple[str, str]]]
    """Gives every field as a RIS tag and a value, starting with `TY`. All formats are converted to RIS."""
    definitions: str = ""
    """BibTeX only: the `@string` and `@preamble` blocks of its file, which the text may refer to."""


def as_ris(name: str, value: str, tags: Mapping[str, str]) -> tuple[str, str]:
    """Returns a field as (RIS tag, value). A field with no RIS tag is kept as a note: ("N1", "name: value")."""
    return (tags[name], value) if name in tags else ("N1", f"{name}: {value}")
