"""From a file of raw counts to a map: the whole command beside scanpy."""

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.commands import run_python
from benchmarks.data import stored
from benchmarks.harness import alternate
from benchmarks.results import record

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
            "steermap map": partial(
                run_python, name, "-m", "steermap", "map", cells, "--label=type", "-o", output
            ),
            "scanpy": partial(run_python, name, "-c", _SCANPY, cells, peer),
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


def write_cells(path: Path, X: Any, types: Any) -> None:
    import anndata

    adata = anndata.AnnData(X)
    adata.obs["type"] = [f"type {number}" for number in types]
    adata.var_names = [f"gene{number}" for number in range(X.shape[1])]
    adata.write_h5ad(path)
