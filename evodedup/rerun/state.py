"""The state file, which lies beside the clusters and holds what a rerun needs to know of the last run.

It is a NumPy archive of two arrays and a JSON header. It holds no code and no value of a record.
"""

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
from evodedup.io.paths import local_path
from evodedup.schema import Strict

VERSION = 1
SUFFIX = ".state"
HIGHEST_ID = 10**15  # a spreadsheet rounds longer numbers
CONFIDENCE_STEPS = 10_000  # a confidence has four decimals, so it fits two bytes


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
    """What calibration added to the log odds at the last full run."""
    threshold: float = pydantic.Field(gt=0, lt=1)
    turnover: float = pydantic.Field(ge=0)
    """The share of the rows that came, went or changed since the last full run, which set shift and threshold."""
    roles: dict[str, int]
    """The role of each source in the model, by the source's name."""


@dataclass(frozen=True)
class State:
    header: Header
    checksums: np.ndarray
    """For each record, a hash of it and of its whole cluster. The file calls them `seals`."""
    confidence: np.ndarray


def beside(clusters: StrPath) -> str:
    """The path of the state file that belongs to the file `clusters`."""
    return os.fspath(clusters) + SUFFIX


def save(state: State, path: Path) -> None:
    header = np.frombuffer(state.header.model_dump_json().encode(), np.uint8)
    steps = np.rint(state.confidence * CONFIDENCE_STEPS).astype(np.uint16)
    with created(path) as file:
        np.savez(file, header=header, seals=state.checksums, confidence=steps)


def load(path: str) -> State | None:
    """None if there is no such file."""
    try:
        with local_path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            content = json.loads(archive["header"].tobytes())
            if (version := content["version"]) > VERSION:
                raise InputError(f"{path} has version {version}, and this release reads {VERSION}. Upgrade evodedup.")
            checksums = archive["seals"]
            steps = archive["confidence"]
            if checksums.dtype != np.uint64 or steps.dtype != np.uint16 or checksums.shape != (len(steps),):
                raise ValueError("its arrays do not fit")
            return State(Header.model_validate(content), checksums, steps / CONFIDENCE_STEPS)
    except FileNotFoundError:
        return None
    except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is damaged or cannot be read. Restore it, or delete it to compare all records again."
        ) from None
