"""The command line: it parses, calls the library and prints. Commands import the library late, to keep --help quick."""

import atexit
import gc
import logging
import os
import sys

import typer

from evodedup.cli import apply, compare, dedupe, demo, explain, export, filter, label, train
from evodedup.errors import EvodedupError
from evodedup.io.terminal import printable

BAD_INPUT = 2
OBJECTS_BETWEEN_COLLECTIONS = 200_000  # imports make many objects and no garbage
COMMANDS = (
    *(demo.demo, train.train, train.show, apply.apply, apply.score, apply.evaluate, explain.explain),
    *(dedupe.dedupe, label.label, filter.filter, export.export, compare.compare),
)

app = typer.Typer(
    help="Evolve one short, readable formula that finds duplicate records.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    app.command()(command)


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or the last collection visits every object that the imports made
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and the work has threads of its own
    log = logging.getLogger("evodedup")
    log.addHandler(Notices())
    log.setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except EvodedupError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
