"""Files on a disk or an object store, through fsspec. Each machine uses its own credentials, so none are sent."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import fsspec

from evodedup.errors import EvodedupError, InputError
from evodedup.io.atomic import StrPath
from evodedup.io.paths import URL
from evodedup.records.read import GZIP_START

READ_AHEAD = 2**22  # bytes; fsspec's default block size can be many times the size of a piece


def located(path: StrPath) -> str:
    """Converts a path to a URL or an absolute path, since workers may have another working directory."""
    name = os.fspath(path)
    if not URL.match(name):
        return os.path.abspath(os.path.expanduser(name))
    if "://" not in name:
        raise InputError(f"{name} lacks a slash after its colon. Give a URL as text, since a Path drops one.")
    return name.rstrip("/")


@contextmanager
def store_of(
    place: str, verb: str = "read", kind: type[EvodedupError] = InputError
) -> Iterator[tuple[fsspec.AbstractFileSystem, str]]:
    """Yields the file system and path of `place`. Re-raises the `with` block's errors as `kind`, naming `place`."""
    try:
        store, path = fsspec.url_to_fs(place) if URL.match(place) else (fsspec.filesystem("file"), place)
        store.invalidate_cache()  # cached listings may be stale, since other machines write to the store
        yield store, path
    except (EvodedupError, MemoryError):
        raise
    except FileNotFoundError:
        raise kind(
            f"{place} cannot be {verb}: it does not exist, or its folder does not. Every worker must see it. "
            "Without a shared disk, use an object store."
        ) from None
    except Exception as error:  # each store's library has errors of its own, which share no base class
        raise kind(f"{place} cannot be {verb}: {error}") from None


@contextmanager
def opened(place: str) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """A file's content, unpacked if it is gzipped."""
    with store_of(place) as (store, path), store.open(path, "rb", block_size=READ_AHEAD) as file:
        is_gzipped = file.read(len(GZIP_START)) == GZIP_START
        file.seek(0)
        yield gzip.GzipFile(fileobj=file, mode="rb") if is_gzipped else file


def files_in(name: str) -> list[str]:
    """The files in a folder and its subfolders, sorted by name. For a file, just that file."""
    place = located(name)
    with store_of(place) as (store, path):
        if not store.exists(path):
            raise InputError(f"{name} does not exist. Check the name and the folder.")
        if not store.isdir(path):
            return [place]
        inside = sorted(found[len(path) + 1 :].split("/") for found in store.find(path))
    # Tools such as Spark leave markers and checksums, such as _SUCCESS, beside their data. A name that ends in a slash
    # marks a folder on an object store.
    if visible := [parts for parts in inside if all(part and part[0] not in "._" for part in parts)]:
        return ["/".join([place, *parts]) for parts in visible]
    raise InputError(f"The folder {name} holds no files. Give one with Parquet or CSV files.")


def identity(place: str) -> str:
    """A string that is equal for two names of one file, such as a link and its target."""
    return place if URL.match(place) else os.path.realpath(place)
