"""Paths as users type them."""

import os
import re
from pathlib import Path

from evodedup.errors import InputError

# One slash is enough, since `Path` turns a URL's two into one. A single letter before the colon is a Windows drive.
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
