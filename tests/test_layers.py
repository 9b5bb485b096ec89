"""Imports run one way, and the light ones stay light."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import steermap

LAYERS = (
    *("runtime", "validation", "datasets", "neighbors", "spectral", "preprocessing", "tables"),
    *("coupling", "engines", "optimize", "placement", "methods", "indicators", "groups"),
    *("model_file", "analysis", "plots", "html", "api", "tl", "cli", "__main__"),
)


ROOT = Path(steermap.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imports_of(module):
    """The modules of steermap that it imports anywhere, in functions and for types too."""
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield from [name for name in (submodule, node.module) if name in MODULES][:1]


# The top module is left out: it loads each public name on first use.
del MODULES["steermap"]
IMPORTS = {module: set(imports_of(module)) for module in MODULES}


def test_no_stage_imports_a_later_one():
    depth = {module: LAYERS.index(module.split(".")[1]) for module in IMPORTS}
    assert not [(a, b) for a, imported in IMPORTS.items() for b in imported if depth[b] > depth[a]]


def test_there_is_no_import_cycle():
    try:
        TopologicalSorter(IMPORTS).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


@pytest.mark.parametrize("module", ["steermap", "steermap.cli"])
def test_nothing_heavy_is_imported_until_it_is_used(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "polars", "sklearn"} & set(loaded)
