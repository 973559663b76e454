"""The command line. A command parses its options, calls the public API and prints."""

import atexit
import gc
import logging
import os
import sys

import typer

import evodedup
from evodedup.cli import apply, compare, dedupe, demo, export, join, label, train, ui, unify
from evodedup.cli.groups import with_groups
from evodedup.io.terminal import printable

BAD_INPUT = 2
OBJECTS_BETWEEN_COLLECTIONS = 200_000  # imports make many objects and no garbage
COMMANDS = (
    demo.demo,
    ui.ui,
    dedupe.dedupe,
    join.join,
    unify.unify,
    label.label,
    train.train,
    train.show,
    apply.apply,
    apply.filter,
    apply.score,
    apply.evaluate,
    apply.explain,
    apply.review,
    export.export,
    compare.compare,
)

app = typer.Typer(
    help="Evolve one short, readable formula that finds duplicate records.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    app.command()(with_groups(command))


class Notices(logging.Handler):
    """Prints the library's log to standard error, with control characters spelled out."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # otherwise the collection at exit visits every object that the imports made
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and the work has threads of its own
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
        print(f"Error: {printable(error.with_flags)}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except MemoryError:
        print("Error: The memory ran out. Leave out long columns, or run `apply` on a cluster.", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except BrokenPipeError:
        _discard_output()  # the reader has seen enough, as `head` does
    except OSError as error:
        _discard_output()
        place = printable(str(error.filename or "The output could not be written"))
        print(f"Error: {place}: {error.strerror or error}.", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _discard_output() -> None:
    """Python flushes standard output once more as it exits, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
