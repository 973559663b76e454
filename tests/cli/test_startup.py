import sys
from pathlib import Path


def test_apply_on_plain_text_loads_neither_pandas_nor_chardet(process, files):
    Path("plain.csv").write_bytes(Path("new.csv").read_text("utf-8").encode("ascii", "ignore"))
    done = process(sys.executable, "-X", "importtime", "-m", "evodedup", "apply", "model.json", "plain.csv")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cluster_id" in done.stdout
    assert not imported & {"pandas.core", "chardet"}
