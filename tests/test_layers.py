"""Imports run one way, and the light ones stay light."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import steermap

LAYERS = (
    *("runtime", "validation", "datasets", "neighbors", "spectral", "preprocessing", "tables"),
    *("coupling", "engines", "optimize", "placement", "methods", "indicators", "groups"),
    *("model_file", "analysis", "plots", "html", "api", "tl", "cli", "__main__"),
)


def test_no_stage_imports_a_later_one():
    root = Path(steermap.__file__).parent
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        layer = path.relative_to(root).parts[0].removesuffix(".py")
        imported = re.findall(r"^\s*(?:from|import) steermap\.(\w+)", path.read_text("utf-8"), re.M)
        assert set(imported) <= set(LAYERS[: LAYERS.index(layer) + 1]), path


@pytest.mark.parametrize("module", ["steermap", "steermap.cli"])
def test_nothing_heavy_is_imported_until_it_is_used(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "polars", "sklearn"} & set(loaded)
