"""From a file of raw counts to a map: the whole command beside scanpy, and as the cells grow."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.contenders import THREADS
from benchmarks.data import stored
from benchmarks.harness import alternate
from benchmarks.results import record

_GROWTH_SIZES = (10_000, 100_000)
_N_GENES, _DENSITY, _N_TYPES = 20_000, 0.05, 20
_CELLS_PER_BLOCK = 1000

_COMMAND = """
import atexit
from benchmarks.harness import peak_megabytes
from importlib.metadata import entry_points
def write_peak():
    with open({peak!r}, "w") as file:
        file.write(str(peak_megabytes()))
atexit.register(write_peak)
entry_points(group="console_scripts")["steermap"].load()()
"""
_SCANPY = """
import sys
import numpy as np
import scanpy as sc
adata = sc.read_h5ad(sys.argv[1])
sc.pp.normalize_total(adata)
sc.pp.log1p(adata)
sc.pp.highly_variable_genes(adata, n_top_genes=2000)
sc.pp.pca(adata, 50)
sc.pp.neighbors(adata)
sc.tl.umap(adata)
np.savez(sys.argv[2], X=adata.obsm["X_pca"], Z=adata.obsm["X_umap"])
"""


def counts(folder: Path) -> None:
    import steermap as sm

    X, y = stored(folder, "worm_neuron_counts")
    with tempfile.TemporaryDirectory() as name:
        cells, output, peer = (Path(name) / part for part in ("cells.h5ad", "out", "scanpy.npz"))
        write_cells(cells, sparse.csr_matrix(X, dtype=np.float32), y)
        sides = {
            "steermap map": partial(run_map, cells, output, "--label", "type"),
            "scanpy": partial(_python, "-c", _SCANPY, cells, peer),
        }
        alternate(sides, rounds=1)  # Fills the caches.
        timed = alternate(sides)
        with np.load(peer) as arrays:
            theirs = sm.assess(arrays["X"], arrays["Z"], y).to_dict()
        ours = json.loads((output / "quality.json").read_text("utf-8"))
    rows = [
        {"method": side}
        | timed[side][1]
        | {
            "T": scores["trustworthiness"],
            "accuracy": scores["knn_accuracy"],
            "in the data": scores["data_knn_accuracy"],
        }
        for side, scores in zip(sides, (ours, theirs), strict=True)
    ]
    record("counts", rows)


def counts_growth(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        runs = {}
        for size in _GROWTH_SIZES:
            write_cells(cells := Path(name) / f"{size}.h5ad", *generated_counts(size))
            runs[f"{size:,}"] = partial(run_map, cells, Path(name) / "out", "--color", "type")
        alternate(runs, rounds=1)  # The two sizes compile different searches.
        timed = alternate(runs)
    least = min(cost["seconds"] for _, cost in timed.values())
    rows = [
        {"cells": size} | cost | {"growth": cost["seconds"] / least, "peak MB": peak}
        for size, (peak, cost) in timed.items()
    ]
    record("counts_growth", rows)


def generated_counts(n_cells: int) -> tuple[Any, Any]:
    """Cell types that each express their own tenth of the genes more, at depths that vary."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(size=_N_GENES) * np.where(rng.random((_N_TYPES, _N_GENES)) < 0.1, 4, 1)
    chances = (rates * _DENSITY / rates.mean(axis=1, keepdims=True)).astype(np.float32)
    types, blocks = rng.integers(_N_TYPES, size=n_cells), []
    for start in range(0, n_cells, _CELLS_PER_BLOCK):
        expected = chances[types[start : start + _CELLS_PER_BLOCK]]
        expected *= rng.uniform(0.5, 1.52, (len(expected), 1)).astype(np.float32)
        block = sparse.csr_matrix(rng.random(expected.shape, np.float32) < expected, dtype="f4")
        block.data[:] = rng.geometric(0.6, block.nnz)
        blocks.append(block)
    return sparse.vstack(blocks, format="csr"), types


def write_cells(path: Path, X: Any, types: Any) -> None:
    import anndata

    adata = anndata.AnnData(X)
    adata.obs["type"] = [f"type {number}" for number in types]
    adata.var_names = [f"gene{number}" for number in range(X.shape[1])]
    adata.write_h5ad(path)


def run_map(cells: Path, output: Path, *flags: str) -> int:
    """Run the command in a new process, and return its peak memory in megabytes."""
    peak = cells.with_suffix(".peak")
    _python("-c", _COMMAND.format(peak=str(peak)), "map", cells, "-o", output, *flags)
    return int(peak.read_text())


def _python(*arguments: Any) -> None:
    limits = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
    environment = os.environ | dict.fromkeys(limits, str(THREADS))
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command, repository = [sys.executable, *map(str, arguments)], Path(__file__).parents[1]
    subprocess.run(command, env=environment, cwd=repository, check=True, capture_output=True)
