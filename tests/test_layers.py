import ast
from pathlib import Path

import pytest

import evodedup

ROOT = Path(evodedup.__file__).parent
ORDER = """
    errors schema extensions customers arrays io knowledge cleaning records config columns formula evidence blocking
    matching learners training labelling rerun results comparison export distributed api __init__ ui cli __main__
""".split()  # noqa: SIM905


def imported(path):
    """The dotted names below `evodedup` that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (name.removeprefix("evodedup.") for name in names if name.startswith("evodedup."))


def test_each_part_imports_only_those_before_it():
    parts = {path: path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")}
    assert set(parts.values()) == set(ORDER)
    backwards = [
        (path, name)
        for path, own in parts.items()
        for name in imported(path)
        if ORDER.index(name.split(".")[0]) > ORDER.index(own)
    ]
    assert backwards == []


@pytest.mark.parametrize("path", sorted([*ROOT.glob("cli/*.py"), *ROOT.glob("ui/*.py")]), ids=lambda path: path.name)
def test_the_command_line_and_the_page_call_only_the_public_api(path):
    """Beside it, the commands may use the escaping of what they print."""
    assert [name for name in imported(path) if not name.startswith(("cli.", "ui.", "io.terminal."))] == []
    attributes = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Attribute)]
    assert {node.attr for node in attributes if ast.unparse(node.value) == "evodedup"} <= set(evodedup.__all__)
    set_for_typer = {"call.__signature__", "call.__annotations__"}  # on the wrapper that cli/groups.py makes
    used = [node.attr for node in attributes if ast.unparse(node) not in set_for_typer]
    assert [name for name in used if name.startswith("_") or name == "stored"] == []
