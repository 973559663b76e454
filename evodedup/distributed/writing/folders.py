"""Output folders. Each is written under a hidden name, and renamed only when all of them are complete."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import permutations

import fsspec
import pyarrow as pa

from evodedup.distributed.store import identity, located, store_of
from evodedup.errors import EvodedupError, InputError, OutputError
from evodedup.io.atomic import StrPath, unwinding_on_termination
from evodedup.io.paths import URL
from evodedup.io.write import write_parquet


@dataclass(frozen=True)
class Folder:
    """An output folder's final path (`place`), and the hidden sibling folder that the tasks write to first."""

    place: str
    hidden: str

    def write(self, table: pa.Table, number: int, files: int) -> None:
        """Writes file `number` of `files`. A task that is repeated overwrites its earlier file."""
        place = f"{self.hidden}/part-{number:0{max(len(str(files)), 5)}}.parquet"
        with store_of(place, "written", OutputError) as (store, path), store.open(path, "wb") as file:
            write_parquet(table, file, self.place)


def free_folders(names: Mapping[str, StrPath | None]) -> dict[str, Folder]:
    """Maps each output option that is set to its `Folder`. Refuses folders that hold files or lie inside each other."""
    folders = {option: _free_folder(option, os.fspath(name)) for option, name in names.items() if name is not None}
    for (option, one), (other_option, other) in permutations(folders.items(), 2):
        if f"{one.place}/".startswith(f"{other.place}/"):
            raise InputError(f"--{option} lies in the folder of --{other_option}. Give each a folder of its own.")
    return folders


def _free_folder(option: str, name: str) -> Folder:
    if name == "-":
        raise InputError(f"A cluster writes a folder of Parquet files. Name a new one with --{option}.")
    place = identity(located(name))
    parent = place.rpartition("/" if URL.match(place) else os.sep)[0] or os.sep
    # fsspec would treat *, ? or [ in the name as a glob pattern when it moves or removes the folder.
    if URL.match(place) and (glob.has_magic(place) or parent.endswith(":/")):
        raise InputError(f"The output {name} cannot be used. Name a folder inside a bucket, without *, ? or [.")
    with store_of(place, "written", OutputError) as (store, path):
        if store.exists(path) and (not store.isdir(path) or _holds_anything(store, path)):
            raise InputError(
                f"The output {name} exists, and a cluster replaces nothing. Remove it, or name a new folder."
            )
        # An object store has no real folders, so for a URL check only that the bucket exists.
        if not store.isdir((path.partition("/")[0] or "/") if URL.match(place) else parent):
            raise InputError(f"The folder of the output {name} does not exist. Create it first, or choose another.")
    return Folder(place, f"{parent}/.evodedup-{os.urandom(6).hex()}")


def _holds_anything(store: fsspec.AbstractFileSystem, path: str) -> bool:
    """Whether the folder has contents, ignoring the marker object that some stores create for an empty folder."""
    return any(name.rstrip("/") != path for name in store.ls(path, detail=False))


@contextmanager
def published(folders: Mapping[str, Folder]) -> Iterator[None]:
    """Moves the hidden folders into place if the block succeeds. Otherwise removes them all."""
    unfinished = []
    with unwinding_on_termination():
        try:
            for folder in folders.values():
                unfinished.append(folder.hidden)
                with store_of(folder.hidden, "written", OutputError) as (store, path):
                    store.makedirs(path, exist_ok=True)
            yield
            # Check again that the folders are empty, since files may have appeared during the run.
            free_folders({option: folder.place for option, folder in folders.items()})
            for folder in folders.values():
                unfinished.append(folder.place)
                _rename(folder)
            unfinished.clear()
        finally:
            for place in unfinished:
                with suppress(EvodedupError), store_of(place) as (store, path):
                    store.rm(path, recursive=True)


def _rename(folder: Folder) -> None:
    with store_of(folder.place, "written", OutputError) as (store, path):
        if URL.match(folder.place):  # an object store cannot rename, so copy and delete
            files = store.find(folder.hidden)
            store.makedirs(path, exist_ok=True)
            store.copy(files, [f"{path}/{file.rpartition('/')[2]}" for file in files])
            store.rm(folder.hidden, recursive=True)
            return
        if store.exists(path):
            store.rmdir(path)  # safe, since `free_folders` has just checked that it is empty
        os.rename(folder.hidden, path)
