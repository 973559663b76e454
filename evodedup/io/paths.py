"""Paths as users type them."""

import os
import re
from pathlib import Path

from evodedup.errors import InputError

# Match one slash, since `Path` collapses "://" to ":/". The scheme needs two characters, to exclude drives such as C:.
URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:[/\\]")


def local_path(path: str | os.PathLike[str]) -> Path:
    """`path` with a leading `~` expanded. A URL, such as `s3://bucket/key`, is refused."""
    name = os.fspath(path)
    if URL.match(name):
        raise InputError(
            f"{name} is a URL, and evodedup reads and writes only local files. "
            "Use a local copy, or mount the store as a folder."
        )
    return Path(os.path.expanduser(name))
