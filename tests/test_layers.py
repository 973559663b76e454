import ast
from pathlib import Path

import evodedup

ROOT = Path(evodedup.__file__).parent
ORDER = """
    errors schema customers arrays io cleaning records config formula evidence blocking matching learners
    unlabelled training labelling rerun results comparison export distributed api cli __init__ __main__
""".split()  # noqa: SIM905


def imported(path):
    """The top-level parts that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "evodedup")


def test_each_part_imports_only_those_before_it():
    parts = {path: path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")}
    assert set(parts.values()) == set(ORDER)
    backwards = [
        (path, other)
        for path, own in parts.items()
        for other in imported(path)
        if ORDER.index(other) > ORDER.index(own)
    ]
    assert backwards == []
