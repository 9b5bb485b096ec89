"""AnnData files. Only `obs`, `var` and one representation are loaded."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.tables.arguments import argument
from steermap.tables.formats.npy import checked_matrix
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, distinct_names, listed, require_table_memory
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
                groups = file.get("X"), file.get("obsm", {}), file.get("layers", {})
                name, stored = _choose(options.use_rep, *groups)
                _require_memory(parts := [file["obs"], file["var"], stored])
                obs, var, values = map(anndata.io.read_elem, parts)
            else:  # The old layout can only be read whole.
                _require_memory([file])
                adata = anndata.read_h5ad(path)
                name, values = _choose(options.use_rep, adata.X, adata.obsm, adata.layers)
                obs, var = adata.obs, adata.var
    except (OSError, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise ValueError(
            f"{path.name} cannot be read as AnnData ({error}). Save it again with write_h5ad."
        ) from error
    matrix = checked_matrix(values if sparse.issparse(values) else np.asarray(values), name)
    if matrix.shape[0] != len(obs):
        raise ValueError(f"{name} has {matrix.shape[0]:,} rows for {len(obs):,} cells")
    per_gene = name == "X" or name.startswith("layers/")
    genes = distinct_names(map(str, var.index)) if per_gene else None
    notes = [f"AnnData, using {name}."]
    return Table(_frame(obs), matrix, genes, named=bool(genes), representation=name, notes=notes)


def _choose(asked: str | None, X: Any, obsm: Any, layers: Any) -> tuple[str, Any]:
    """Return a representation and its name. The default is X_pca if stored, as in scanpy."""
    stored = {} if X is None else {"X": X}
    stored |= {**obsm, **{f"layers/{name}": layer for name, layer in layers.items()}}
    wanted = asked or ("X_pca" if "X_pca" in stored else "X")
    for name in wanted, f"X_{wanted}", f"layers/{wanted}":
        if name in stored:
            return name, stored[name]
    raise ValueError(
        f"the file has no representation {wanted!r}.{nearest_match(wanted, stored)} "
        f"Choose one with {argument('use_rep')}: {listed(list(stored))}."
    )


def _require_memory(parts: list[Any]) -> None:
    nodes = list(parts)
    for part in parts:
        if hasattr(part, "visititems"):
            part.visititems(lambda _, node: nodes.append(node))
    n_bytes = sum(getattr(node, "nbytes", 0) for node in nodes)
    require_table_memory(n_bytes, f"reading this AnnData representation ({argument('use_rep')})")


def _frame(obs: Any) -> pl.DataFrame:
    names = distinct_names([ROW_NAMES, *map(str, obs.columns)])
    columns = [pl.Series(ROW_NAMES, list(map(str, obs.index)))]
    for name, (_, column) in zip(names[1:], obs.items(), strict=True):
        values = column.astype(object).where(column.notna(), None).tolist()
        columns.append(pl.Series(name, values, strict=False))
    return pl.DataFrame(columns)
