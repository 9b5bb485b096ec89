"""AnnData files. Only the cells' table and one representation of them are loaded."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.runtime.memory import require_memory
from steermap.tables.columns.features import SMALLER
from steermap.tables.formats.npy import checked_matrix
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, distinct_names, listed
from steermap.validation.parameters import nearest_match

ROW_NAMES = "obs_names"


def read_h5ad(path: Path, options: ReadOptions) -> Table:
    try:
        import anndata
        import h5py
    except ImportError as error:
        raise ValueError("h5ad files need anndata: pip install anndata") from error
    try:
        with warnings.catch_warnings(action="ignore"), h5py.File(path, "r") as file:
            if "encoding-type" in file.attrs:
                name, obs, var, values = _read_parts(file, options.use_rep, anndata.io.read_elem)
            else:  # The old layout can only be read whole.
                _require_room([file])
                name, obs, var, values = _pick_parts(anndata.read_h5ad(path), options.use_rep)
    except (OSError, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise ValueError(
            f"{path.name} cannot be read as AnnData ({error}). Save it again with write_h5ad."
        ) from error
    matrix = checked_matrix(values if sparse.issparse(values) else np.asarray(values), name)
    if matrix.shape[0] != len(obs):
        raise ValueError(f"{name} has {matrix.shape[0]:,} rows for {len(obs):,} cells")
    genes = distinct_names(map(str, var.index)) if _per_gene(name) else None
    notes = [f"AnnData, using {name}."]
    return Table(_cells(obs), matrix, genes, named=bool(genes), representation=name, notes=notes)


def _read_parts(file: Any, asked: str | None, read: Any) -> tuple[str, Any, Any, Any]:
    name = _choose(asked, "X" in file, file.get("obsm", ()), file.get("layers", ()))
    parts = [file["obs"], file["var"], file[name if _per_gene(name) else f"obsm/{name}"]]
    _require_room(parts)
    obs, var, values = map(read, parts)
    return name, obs, var, values


def _pick_parts(adata: Any, asked: str | None) -> tuple[str, Any, Any, Any]:
    name = _choose(asked, adata.X is not None, adata.obsm, adata.layers)
    layers = {f"layers/{layer}": values for layer, values in adata.layers.items()}
    return name, adata.obs, adata.var, {"X": adata.X, **adata.obsm, **layers}[name]


def _choose(asked: str | None, has_x: bool, obsm: Any, layers: Any) -> str:
    """Stored principal components by default, as in scanpy."""
    names = ["X"] * has_x + list(obsm) + [f"layers/{layer}" for layer in layers]
    wanted = asked or ("X_pca" if "X_pca" in names else "X")
    for name in wanted, f"X_{wanted}", f"layers/{wanted}":
        if name in names:
            return name
    raise ValueError(
        f"the file has no representation {wanted!r}.{nearest_match(wanted, names)} "
        f"Choose one with --use-rep: {listed(names)}."
    )


def _per_gene(name: str) -> bool:
    return name == "X" or name.startswith("layers/")


def _require_room(parts: list[Any]) -> None:
    nodes = list(parts)
    for part in parts:
        if hasattr(part, "visititems"):
            part.visititems(lambda _, node: nodes.append(node))
    n_bytes = sum(getattr(node, "nbytes", 0) for node in nodes)
    require_memory(n_bytes, "reading the AnnData file", f"Choose a smaller --use-rep. {SMALLER}")


def _cells(obs: Any) -> pl.DataFrame:
    names = distinct_names([ROW_NAMES, *map(str, obs.columns)])
    columns = [pl.Series(ROW_NAMES, list(map(str, obs.index)))]
    for name, (_, column) in zip(names[1:], obs.items(), strict=True):
        values = column.astype(object).where(column.notna(), None).tolist()
        columns.append(pl.Series(name, values, strict=False))
    return pl.DataFrame(columns)
