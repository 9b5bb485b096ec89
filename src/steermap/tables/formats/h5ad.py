"""AnnData, as h5ad or zarr. Only `obs`, `var` and one representation are loaded."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.runtime.arguments import argument
from steermap.runtime.wording import listed
from steermap.tables.columns.numbers import as_text
from steermap.tables.formats.errors import damage_errors, import_extra
from steermap.tables.formats.matrices import compact_matrix
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, distinct_names, require_table_memory
from steermap.tables.transposing import TRANSPOSED
from steermap.validation.parameters import nearest_match

ROW_NAMES = "obs_names"


def read_h5ad(path: Path, file: Any, options: ReadOptions) -> Table:
    """`file` is the open HDF5 file at `path`."""
    anndata = import_extra("anndata", "anndata", "h5ad files")
    if "encoding-type" in file.attrs:
        return _read_group(anndata, path, file, options)
    _require_memory([file])  # The old layout can only be read whole.
    with _damage_errors(path):
        adata = anndata.read_h5ad(path)
    return anndata_table(adata, options)


def anndata_table(adata: Any, options: ReadOptions) -> Table:
    name, values = _choose(options, adata.X, adata.obsm, adata.layers)
    if hasattr(values, "to_memory"):  # A sparse matrix that is backed by a file.
        values = values.to_memory()
    elif sparse.issparse(values):  # It is compacted in place.
        values = values.copy()
    return _table(name, values, adata.obs, adata.var, "X_pca" in adata.obsm, options)


def read_zarr(path: Path, options: ReadOptions) -> Table:
    anndata = import_extra("anndata", "anndata", "zarr folders")
    zarr = import_extra("zarr", "anndata", "zarr folders")
    with _damage_errors(path):
        root = zarr.open(path, mode="r")
    if root.attrs.get("encoding-type") != "anndata":
        raise ValueError(f"{path.name} is zarr, but not AnnData. Save it with write_zarr.")
    return _read_group(anndata, path, root, options)


def _read_group(anndata: Any, path: Path, root: Any, options: ReadOptions) -> Table:
    with _damage_errors(path):
        X, obs, var = root.get("X"), root["obs"], root["var"]
        groups = root.get("obsm", {}), root.get("layers", {})
        obsm, layers = ({name: group[name] for name in group} for group in groups)
    name, stored = _choose(options, X, obsm, layers)
    _require_memory([obs, var, stored])
    with _damage_errors(path):
        obs, var, values = map(anndata.io.read_elem, [obs, var, stored])
    return _table(name, values, obs, var, "X_pca" in obsm, options)


@contextmanager
def _damage_errors(path: Path) -> Iterator[None]:
    # Each of zarr's codecs has its own error classes.
    with damage_errors(path, "AnnData", Exception), warnings.catch_warnings(action="ignore"):
        yield


def _table(
    name: str, values: Any, obs: Any, var: Any, has_components: bool, options: ReadOptions
) -> Table:
    per_gene = name == "X" or name.startswith("layers/")
    values = values if sparse.issparse(values) else np.asarray(values)
    notes = [f"AnnData, using {name}."]
    if options.transpose:
        if not per_gene:
            raise ValueError(f"{argument('transpose')} applies to X or a layer, not to {name}")
        values, obs, var, notes = values.T, var, obs, [*notes, TRANSPOSED]
    matrix = compact_matrix(values, name)
    if matrix.shape[0] != len(obs):
        raise ValueError(f"{name} has {matrix.shape[0]:,} rows for {len(obs):,} cells")
    if per_gene and matrix.shape[1] != len(var):
        raise ValueError(f"{name} has {matrix.shape[1]:,} columns for {len(var):,} genes")
    genes = distinct_names(map(str, var.index)) if per_gene else None
    return Table(
        _frame(obs),
        matrix,
        genes,
        named=bool(genes),
        representation=name,
        usual_recipe="counts" if per_gene and not has_components else None,
        notes=notes,
    )


def _choose(options: ReadOptions, X: Any, obsm: Any, layers: Any) -> tuple[str, Any]:
    """Return a representation and its name. The default is X_pca if stored, as in scanpy."""
    stored = {} if X is None else {"X": X}
    stored |= {**obsm, **{f"layers/{name}": layers[name] for name in layers if name}}
    needs_genes = options.transpose or options.recipe not in ("auto", "none")
    wanted = options.use_rep or ("X_pca" if "X_pca" in stored and not needs_genes else "X")
    for name in wanted, f"X_{wanted}", f"layers/{wanted}":
        if name in stored:
            return name, stored[name]
    raise ValueError(
        f"the file has no representation {wanted!r}.{nearest_match(wanted, stored)} "
        f"Choose one with {argument('use_rep')}: {listed(list(stored))}."
    )


def _require_memory(parts: list[Any]) -> None:
    job = f"reading this AnnData representation ({argument('use_rep')})"
    require_table_memory(sum(map(_n_bytes, parts)), job)


def _n_bytes(node: Any) -> int:
    if hasattr(node, "keys"):
        return sum(_n_bytes(node[name]) for name in node)
    return math.prod(node.shape or ()) * node.dtype.itemsize


def _frame(obs: Any) -> pl.DataFrame:
    names = distinct_names([ROW_NAMES, *map(str, obs.columns)])
    columns = [obs.index.astype(str).to_series(), *(column for _, column in obs.items())]
    return pl.DataFrame(list(map(pandas_column, names, columns)))


def pandas_column(name: str, column: Any) -> pl.Series:
    """Convert without pyarrow, which Polars' own conversion needs."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None)
    values = [
        cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell for cell in cells
    ]
    converted = pl.Series(name, values, strict=False)
    first = next((cell for cell in cells if cell is not None), None)
    if getattr(first, "dtype", None) == np.float32 and converted.dtype == pl.List(pl.Float64):
        return converted.cast(pl.List(pl.Float32))
    return as_text(converted) if converted.dtype == pl.Object else converted
