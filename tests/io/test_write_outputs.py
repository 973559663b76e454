"""Outputs are all or nothing, and never destroy an input."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from evodedup.errors import InputError, OutputError
from evodedup.io.atomic import check_outputs, outputs
from evodedup.io.write import write_table

TABLE = pa.table({"a": [1], "b": ["x"]})
BEFORE = {"old.csv": "old"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_text("old")


def files():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_nested_outputs_appear_together_with_normal_permissions():
    usual = Path("old.csv").stat().st_mode
    Path("old.csv").chmod(0o600)
    with outputs("old.csv", "new.tsv") as paths:
        for path in paths:
            write_table(TABLE, path)
        assert files()["old.csv"] == "old" and "new.tsv" not in files()
    assert files() == {"old.csv": "a,b\n1,x\n", "new.tsv": "a\tb\n1\tx\n"}
    assert (Path("old.csv").stat().st_mode & 0o777, Path("new.tsv").stat().st_mode) == (0o600, usual)


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left on device"), OutputError)],
)
def test_a_fault_leaves_things_as_they_were(fault, raised):
    with pytest.raises(raised), outputs("old.csv", "new.csv") as paths:
        for path in paths:
            write_table(TABLE, path)
        raise fault
    assert files() == BEFORE


def test_a_failed_rename_undoes_the_earlier_ones():
    with pytest.raises(OutputError), outputs("old.csv", "new.csv", "last.csv") as paths:
        for path in paths:
            write_table(TABLE, path)
        Path("last.csv").mkdir()
    Path("last.csv").rmdir()
    assert files() == BEFORE


def test_an_error_names_the_output_and_not_its_temporary_file():
    with pytest.raises(OutputError, match="^gone/a.csv could not be written"), outputs("gone/a.csv") as (path,):
        write_table(TABLE, path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs nameless files")
@pytest.mark.parametrize("number", [signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_a_kill_leaves_no_partial_file(number):
    code = f"""
import os
from evodedup.io.atomic import created, outputs
with outputs("old.csv") as (path,), created(path) as file:
    file.write(b"half" * 10_000)
    os.kill(os.getpid(), {int(number)})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode in (128 + number, -number)
    assert files() == BEFORE


def test_a_link_is_written_through():
    os.symlink("old.csv", "link.csv")
    write_table(TABLE, "link.csv")
    assert Path("link.csv").is_symlink() and files()["old.csv"] == "a,b\n1,x\n"


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["./old.csv"], "is also the input old.csv"),
        (["soft.csv"], "is also the input"),
        (["hard.csv"], "is also the input"),
        (["a.csv", "./a.csv"], "is also the output a.csv"),
        (["-", "-"], "is also the output -"),
        (["."], "is a folder"),
        (["gone/a.csv"], "does not exist"),
        (["s3://bucket/a.csv"], "is a URL"),
    ],
)
def test_outputs_that_are_refused(paths, message):
    os.symlink("old.csv", "soft.csv")
    os.link("old.csv", "hard.csv")
    with pytest.raises(InputError, match=message):
        check_outputs(paths, ["old.csv"])


def test_outputs_that_are_fine():
    check_outputs(["-", "old.csv", Path("new.csv"), None], ["-", "other.csv", None])


def test_an_empty_folder_is_replaced_where_renaming_cannot_do_it(monkeypatch):
    def replace_as_on_windows(old, new):
        if os.path.isdir(new):
            raise PermissionError(errno.EACCES, "Access is denied")
        os.rename(old, new)

    monkeypatch.setattr(os, "replace", replace_as_on_windows)
    Path("parts").mkdir()
    with outputs("parts") as (folder,):
        folder.mkdir()
        (folder / "part.csv").write_text("a")
    assert os.listdir("parts") == ["part.csv"]
