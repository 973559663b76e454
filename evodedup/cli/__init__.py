"""The command line. A command parses its options, calls the public API and prints."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable
from typing import NoReturn

import typer

import evodedup
from evodedup.cli import apply, find, learn
from evodedup.cli.groups import with_groups
from evodedup.io.terminal import printable

BAD_INPUT = 2
OBJECTS_BETWEEN_COLLECTIONS = 200_000  # a high GC threshold, since imports create many objects but no garbage
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Find duplicates": [find.demo, find.dedupe, find.ui, find.join, find.unify],
    "Learn from labels": [learn.label, learn.train, learn.compare],
    "Use a model": [apply.apply, apply.filter, apply.score, apply.export],
    "Check a model": [apply.show, apply.evaluate, apply.explain, apply.review],
}

app = typer.Typer(
    help="Evolve one short, readable formula that finds duplicate records.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for heading, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=heading)(with_groups(command))


class Notices(logging.Handler):
    """Prints log messages to standard error, in their command-line wording and with control characters escaped."""

    def emit(self, record: logging.LogRecord) -> None:
        record.msg = getattr(record, "with_flags", record.msg)  # in place, as `ui` also shows this log record
        print(printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # skip the slow garbage collection of all imported objects at exit
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin, and compete with our own threads
    log = logging.getLogger("evodedup")
    log.addHandler(Notices())
    log.setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        try:
            app()
        finally:
            sys.stdout.flush()  # so that a full disk is noticed here, and not while Python exits
    except evodedup.EvodedupError as error:
        _fail(error.with_flags)
    except MemoryError:
        _fail("The memory ran out. Leave out long columns, or run `apply` on a cluster.")
    except BrokenPipeError:
        _discard_output()  # the reader closed the pipe early, as `head` does
    except OSError as error:
        _discard_output()
        _fail(f"{error.filename or 'The output could not be written'}: {error.strerror or error}.")


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)


def _discard_output() -> None:
    """Points standard output at the null device, since Python flushes it at exit and would report the error again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
