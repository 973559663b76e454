"""Writes a command's output files atomically: either all of them appear, or none does."""

import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType
from typing import IO

from evodedup.errors import InputError, OutputError
from evodedup.io.paths import local_path

StrPath = str | os.PathLike[str]

# Maps each temporary path of the open `outputs` blocks to the path that the user typed.
_pending: ContextVar[Mapping[Path, str]] = ContextVar("pending", default=MappingProxyType({}))
# A temporary name keeps this many trailing characters of the final name: enough for its suffixes, yet under 255 bytes.
NAME_TAIL = 50


def check_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[object]) -> None:
    """Raises if an output cannot be written, or would overwrite an input or another output. Non-paths are ignored."""
    taken = {_identity(path): f"the input {path}" for path in _paths(inputs) if path != "-"}
    for path in _paths(outputs):
        if path != "-":
            _check_place(path)
        if (identity := _identity(path)) in taken and (path == "-" or not is_stream(path)):
            raise InputError(f"The output {path} is also {taken[identity]}. Choose another name for it.")
        taken[identity] = f"the output {path}"


def make_folder(folder: StrPath) -> Path:
    """Makes `folder` and its parents, unless it exists."""
    place = local_path(folder)
    try:
        place.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"The folder {place} cannot be made: {error.strerror}. Name another.") from None
    return place


def _paths(items: Iterable[object]) -> list[str]:
    return [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]


def _check_place(path: str) -> None:
    real = _real(path)
    if os.path.isdir(real) or path.endswith(("/", os.sep)):
        raise InputError(f"The output {path} is a folder. Name a file in it.")
    if is_stream(path):
        return
    if not os.path.isdir(real.parent):
        raise InputError(f"The folder of the output {path} does not exist. Create it first, or choose another.")
    if not os.access(real.parent, os.W_OK | os.X_OK):
        raise InputError(f"The folder of the output {path} is read-only. Choose another.")


def _real(path: StrPath) -> Path:
    return Path(os.path.realpath(local_path(path)))


def _identity(path: str) -> object:
    """A value that is equal for two names of one file, such as a link and its target."""
    if path == "-":
        return path
    try:
        status = _real(path).stat()
    except OSError:
        return _real(path)
    return status.st_dev, status.st_ino


def is_stream(path: StrPath) -> bool:
    """Whether `path` is standard output, a device or a pipe. Those are written to directly, never replaced."""
    name = os.fspath(path)
    return name in ("-", "/dev/stdout") or (os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)))


def typed_name(path: StrPath) -> str:
    """Returns the output path that the user typed for the temporary `path`. Other paths are returned unchanged."""
    return _pending.get().get(Path(path), os.fspath(path))


@contextmanager
def outputs(*paths: StrPath) -> Iterator[list[Path]]:
    """Yields a temporary path with the same suffixes for each of `paths`, and renames them if the block succeeds.

    `-`, devices, pipes and the temporary paths of an enclosing block are yielded as they are.
    """
    pending = _pending.get()
    given = [Path(path) if Path(path) in pending or is_stream(path) else _beside(path) for path in paths]
    own = {new: os.fspath(path) for new, path in zip(given, paths, strict=True) if new != Path(path)}
    token = _pending.set({**pending, **own})
    with unwinding_on_termination():
        try:
            yield given
            _replace_all({temporary: _real(path) for temporary, path in own.items()})
        except BrokenPipeError:
            raise  # a program such as `head` has stopped reading, which is no error to report
        except OSError as error:
            names = ", ".join(map(typed_name, paths))
            raise OutputError(
                f"{names} could not be written: {error.strerror or error}. "
                "Check the free space and permissions, and that no other program has it open."
            ) from error
        finally:
            _pending.reset(token)
            _remove(own)


def _beside(path: StrPath) -> Path:
    """A hidden, unused name in the same folder, since a rename is atomic only within one file system."""
    return _real(path).parent / f".evodedup-{os.urandom(6).hex()}-{Path(path).name[-NAME_TAIL:]}"


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def _replace_all(moves: Mapping[Path, Path]) -> None:
    """Renames each temporary file that was written to its final name. If one rename fails, the others are undone."""
    moves = {temporary: final for temporary, final in moves.items() if temporary.exists()}
    # Back up each file to be replaced as a hard link, so that it can be restored.
    earlier = {final: _beside(final) for final in moves.values() if final.exists()}
    try:
        for temporary, final in moves.items():
            if final in earlier:
                with suppress(OSError):  # some file systems have neither modes nor links
                    shutil.copymode(final, temporary)
                    os.link(final, earlier[final])
        for temporary, final in moves.items():
            if temporary.is_dir() and final.is_dir():
                final.rmdir()  # on Windows, `os.replace` cannot replace a folder, even an empty one
            os.replace(temporary, final)
    except BaseException:
        renamed = [final for temporary, final in moves.items() if not temporary.exists()]
        for final in renamed:
            with suppress(OSError):
                if final in earlier:
                    os.replace(earlier[final], final)
                else:
                    final.unlink()
        raise
    finally:
        _remove(earlier.values())


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Turns SIGTERM into an exception, so that `kill` cleans up as Ctrl-C does. An existing handler is left alone."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def leave(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def created(path: Path) -> Iterator[IO[bytes]]:
    """Opens `path` for writing. On Linux a new file is named only once complete, so `kill -9` leaves no part of it."""
    descriptor = None
    if hasattr(os, "O_TMPFILE") and not path.exists() and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):  # not every file system supports O_TMPFILE
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    with open(path if descriptor is None else descriptor, "wb") as file:
        yield file
        if descriptor is not None:
            file.flush()
            # Passing any `src_dir_fd` makes Python call linkat(), which follows the link in /proc. link() does not.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
