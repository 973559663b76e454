"""The file beside the clusters that holds what they cannot: a NumPy archive of numbers and JSON, with checksums."""

import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pydantic

from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, created
from evodedup.schema import Strict

VERSION = 1
SUFFIX = ".state"
HIGHEST_ID = 10**15  # a spreadsheet rounds longer numbers
CONFIDENCE_STEPS = 10_000


class Header(Strict):
    format: Literal["evodedup state"] = "evodedup state"
    version: int = pydantic.Field(default=VERSION, ge=1)
    settings: str
    """A digest of the model and of the precision that was asked for."""
    clusters: int
    """A digest of which id is in which cluster, to tell whether the state belongs to a file."""
    highest_id: int = pydantic.Field(ge=0, lt=HIGHEST_ID)
    """The highest cluster id ever given, though its cluster may be gone."""
    shift: float
    threshold: float = pydantic.Field(gt=0, lt=1)
    turnover: float = pydantic.Field(ge=0)
    """The share of the rows that came, went or changed since the last full run, which set shift and threshold."""
    roles: dict[str, int]
    """By the name of the source."""


@dataclass(frozen=True)
class State:
    header: Header
    seals: np.ndarray
    """For each row, a hash of it and of its whole cluster."""
    confidence: np.ndarray


def beside(clusters: StrPath) -> str:
    return os.fspath(clusters) + SUFFIX


def save(state: State, path: Path) -> None:
    header = np.frombuffer(state.header.model_dump_json().encode(), np.uint8)
    steps = np.rint(state.confidence * CONFIDENCE_STEPS).astype(np.uint16)
    with created(path) as file:
        np.savez(file, header=header, seals=state.seals, confidence=steps)


def load(path: str) -> State | None:
    """None if there is no such file."""
    try:
        with Path(path).expanduser().open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            content = json.loads(archive["header"].tobytes())
            if (version := content["version"]) > VERSION:
                raise InputError(f"{path} has version {version}, and this release reads {VERSION}. Upgrade evodedup.")
            header, seals, steps = Header.model_validate(content), archive["seals"], archive["confidence"]
            if (seals.dtype, steps.dtype, seals.shape) != (np.uint64, np.uint16, (len(steps),)):
                raise ValueError("its arrays do not fit")
            return State(header, seals, steps / CONFIDENCE_STEPS)
    except FileNotFoundError:
        return None
    except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is damaged or cannot be read. Restore it, or delete it to compare all records again."
        ) from None
