import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def normalised(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imported_packages(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [name for extra, names in project["optional-dependencies"].items() if extra != "dev" for name in names]
    declared = set(map(normalised, project["dependencies"] + extras))
    providers = packages_distributions()
    packages = set(imported_packages(ROOT / "evodedup")) - sys.stdlib_module_names - {"evodedup"}
    assert {name for name in packages if not declared & set(map(normalised, providers.get(name, [name])))} == set()
