"""Blocks marked `bash` or `python` in these pages are run. Those marked `sh` install things, and are not."""

import re
from pathlib import Path

import pandas as pd
import pytest

from evodedup.config import ColumnConfig, Config
from evodedup.evidence.registry import MEASURES, VIEWS
from evodedup.matching.model_file import ModelFile

ROOT = Path(__file__).parents[1]
WITH_EXAMPLES = [
    "README.md",
    "docs/getting-started.md",
    "docs/labels.md",
    "docs/no-labels.md",
    "docs/formula.md",
    "docs/lookup.md",
    "docs/account.md",
    "docs/frames.md",
    "docs/join.md",
    "docs/review.md",
    "docs/ui.md",
    "docs/configuration.md",
]
WITH_EXAMPLES += ["docs/explain.md", "docs/rerun.md", "docs/rules.md", "docs/unify.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples_run(files, process, sample, unseen, page):
    sample[:200].to_csv("sample.csv", index=False)
    unseen[["id", "person"]].rename(columns={"person": "entity"}).to_csv("truth.csv", index=False)
    shell, python = ("".join(blocks(page, language)) for language in ("bash", "python"))
    assert shell or python
    done = process("bash", "-ec", shell)
    assert done.returncode == 0, done.stderr
    exec(python, {})


def test_the_walkthrough_does_what_it_says(tmp_path, monkeypatch, process):
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("docs/walkthrough.md", "python")), {})
    done = process("bash", "-ec", "".join(blocks("docs/walkthrough.md", "bash")))
    assert done.returncode == 0, done.stderr
    january, february, march = (pd.read_csv(f"clusters-{n}.csv", index_col="id")["cluster_id"] for n in (1, 2, 3))
    ((one, other, _),) = pd.read_csv("corrections.csv").to_numpy()
    assert [month[one] == month[other] for month in (january, february, march)] == [True, False, False]
    assert "Together: their score" in done.stdout
    assert "Apart: the constraints" in done.stdout
    assert done.stderr.count("Clusters since the last run") == 2
    assert (january.reindex(march.index).dropna() == march[march.index.isin(january.index)]).mean() > 0.99
    assert pd.read_csv("customers.csv")["cluster_id"].tolist() == sorted(set(march))
    assert "CREATE" in Path("match.sql").read_text("utf-8")


def test_the_way_to_and_from_postgresql(postgres, model, new, clusters):
    typed = {"id": "text PRIMARY KEY", "points": "bigint"}
    columns = ", ".join(f"{name} {typed.get(name, 'text')}" for name in [*new, "points"])
    postgres.execute(f"CREATE TABLE customers ({columns})")
    with postgres.cursor().copy("COPY customers FROM STDIN") as copy:
        for number, row in enumerate(new.itertuples(index=False)):
            copy.write_row([*(cell or None for cell in row), number % 2 or None])
    names = {"model": model}
    exec(blocks("docs/frames.md", "python")[-1], names)
    names["cluster_customers"](postgres)
    written = postgres.execute("SELECT id, cluster_id FROM customer_clusters").fetchall()
    assert dict(written) == dict(zip(clusters["id"], clusters["cluster_id"], strict=True))


def test_python_exports_what_the_command_does(files, cli, model):
    assert model.export("sql", "new.csv") == cli("export model.json new.csv --to sql").out


def test_ci_runs_the_test_command_of_the_readme():
    (command,) = (block.strip() for block in blocks("README.md", "sh") if "pytest" in block)
    assert command in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("formula", [*MEASURES, *VIEWS]),
        ("configuration", [*Config.model_fields, *ColumnConfig.model_fields]),
        ("model", list(ModelFile.model_fields)),
    ],
)
def test_the_reference_is_complete(page, names):
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    assert [name for name in names if not re.search(rf"`\[?{name}\b", text)] == []
