"""The state file, which lies beside the clusters and holds what a rerun needs to know of the last run.

It is a NumPy archive with a JSON header, and holds no code and no value of a record. Version 1 also had two arrays and
further keys in the header, which are not read.
"""

import json
import os
import zipfile
from pathlib import Path
from typing import Literal

import numpy as np
import pydantic

from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, created
from evodedup.io.paths import local_path
from evodedup.schema import Strict

VERSION = 2
SUFFIX = ".state"
HIGHEST_ID = 10**15  # a spreadsheet rounds longer numbers


class State(Strict):
    format: Literal["evodedup state"] = "evodedup state"
    version: int = pydantic.Field(default=VERSION, ge=1)
    clusters: int
    """The `membership` checksum of the clusters, which tells whether the state belongs to a file."""
    highest_id: int = pydantic.Field(ge=0, lt=HIGHEST_ID)
    """The highest cluster id ever used, though its cluster may be gone."""
    roles: dict[str, int]
    """The role of each source in the model, by the source's name."""


def beside(clusters: StrPath) -> str:
    """The path of the state file that belongs to the file `clusters`."""
    return os.fspath(clusters) + SUFFIX


def save(state: State, path: Path) -> None:
    header = np.frombuffer(state.model_dump_json().encode(), np.uint8)
    with created(path) as file:
        np.savez(file, header=header)


def load(path: str) -> State | None:
    """The state in the file, or None if there is no such file."""
    try:
        with local_path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            content = json.loads(archive["header"].tobytes())
            if (version := content["version"]) > VERSION:
                raise InputError(f"{path} has version {version}, and this release reads {VERSION}. Upgrade evodedup.")
            return State.model_validate({name: content[name] for name in State.model_fields})
    except FileNotFoundError:
        return None
    except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, zipfile.BadZipFile):
        raise InputError(f"{path} is damaged or cannot be read. Restore it, or delete it.") from None
