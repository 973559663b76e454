"""The `.state` file, which is saved next to the clusters file and holds what a rerun needs to know of the last run.

It is a NumPy archive with a JSON header, and holds no code and no record values. The extra arrays and header keys of
version 1 files are ignored.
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
    """The `membership` checksum of the clusters. It detects a clusters file that was edited or is from another run."""
    highest_id: int = pydantic.Field(ge=0, lt=HIGHEST_ID)
    """The highest cluster id ever used, even if that cluster no longer exists."""
    roles: dict[str, int]
    """Maps each source's name to its index in the model."""


def beside(clusters: StrPath) -> str:
    """The path of the state file that belongs to the file `clusters`."""
    return os.fspath(clusters) + SUFFIX


def save(state: State, path: Path) -> None:
    header = np.frombuffer(state.model_dump_json().encode(), np.uint8)
    with created(path) as file:
        np.savez(file, header=header)


def load(path: str) -> State | None:
    """Reads a state file. Returns None if it does not exist."""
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
