"""AnnData, as h5ad or zarr. Only `obs`, `var` and one representation are loaded."""

import math
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.preprocessing.count_signs import are_gene_counts, are_logged
from steermap.preprocessing.rows import MAX_FITTED_ROWS, sample_rows
from steermap.runtime.arguments import argument
from steermap.runtime.wording import listed
from steermap.tables.columns.numbers import as_text
from steermap.tables.formats.errors import damage_errors, import_extra
from steermap.tables.formats.feature_types import GENES, features_of_type, named_type
from steermap.tables.formats.matrices import compact_matrix
from steermap.tables.formats.stored_anndata import stored_matrix
from steermap.tables.options import ReadOptions
from steermap.tables.stored_axes import StoredAxes
from steermap.tables.table import Table, distinct_names, require_table_memory
from steermap.tables.transposing import TRANSPOSED
from steermap.validation.matrix import Matrix
from steermap.validation.parameters import nearest_match
from steermap.validation.stored import StoredMatrix

ROW_NAMES = "obs_names"


@dataclass(frozen=True)
class _Parts:
    """The parts of an AnnData object or file, still unread. `load` reads one of them."""

    load: Callable[[Any], Any]
    obs: Any
    var: Any
    X: Any
    raw_var: Any
    raw: Any
    layers: dict[str, Any]
    obsm: dict[str, Any]
    varm: dict[str, Any]
    graph_rep: Any
    # Gives a matrix that can stay in its file, or None.
    left_in_file: Callable[[Any], StoredMatrix | None] = lambda part: None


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
    def load(part: Any) -> Any:
        if hasattr(part, "to_memory"):  # A sparse matrix that is backed by a file.
            return part.to_memory()
        return part.copy() if sparse.issparse(part) else part  # It is compacted in place.

    raw_var, raw = (None, None) if adata.raw is None else (adata.raw.var, adata.raw.X)
    layers, obsm, varm = dict(adata.layers), dict(adata.obsm), dict(adata.varm)
    graph_rep = _graph_rep(adata.uns)
    parts = _Parts(load, adata.obs, adata.var, adata.X, raw_var, raw, layers, obsm, varm, graph_rep)
    return _table(parts, options)


def read_zarr(path: Path, options: ReadOptions) -> Table:
    anndata = import_extra("anndata", "anndata", "zarr folders")
    zarr = import_extra("zarr", "anndata", "zarr folders")
    with _damage_errors(path):
        root = zarr.open(path, mode="r")
    if root.attrs.get("encoding-type") == "anndata":
        return _read_group(anndata, path, root, options)
    if not (hasattr(root, "keys") and "obs" in root and "var" in root):
        raise ValueError(f"{path.name} is zarr, but not AnnData. Save it with write_zarr.")
    _require_memory([root])  # The old layout can only be read whole.
    with _damage_errors(path):
        adata = anndata.read_zarr(path)
    return anndata_table(adata, options)


def _read_group(anndata: Any, path: Path, root: Any, options: ReadOptions) -> Table:
    def load(part: Any) -> Any:
        _require_memory([part])
        with _damage_errors(path):
            return anndata.io.read_elem(part)

    with _damage_errors(path):
        layers, obsm, varm = (_members(root.get(name)) for name in ("layers", "obsm", "varm"))
        raw, graph_rep = _members(root.get("raw")), _graph_rep(root.get("uns"))
        own = root["obs"], root["var"], _members(root).get("X")
    parts = _Parts(load, *own, raw.get("var"), raw.get("X"), layers, obsm, varm, graph_rep)
    return _table(replace(parts, left_in_file=partial(stored_matrix, path)), options)


def _members(group: Any) -> dict[str, Any]:
    """Leave out the placeholders that some versions of anndata write for None."""
    parts = {key: group[key] for key in group} if hasattr(group, "keys") else {}
    return {key: part for key, part in parts.items() if part.attrs.get("encoding-type") != "null"}


def _graph_rep(node: Any) -> Any:
    """Return the part of `uns` that names the representation of scanpy's neighbour graph."""
    for key in "neighbors", "params", "use_rep":
        node = node.get(key) if hasattr(node, "get") else None
    return node


@contextmanager
def _damage_errors(path: Path) -> Iterator[None]:
    # Each of zarr's codecs has its own error classes.
    with damage_errors(path, "AnnData", Exception), warnings.catch_warnings(action="ignore"):
        yield


def _table(parts: _Parts, options: ReadOptions) -> Table:
    obs, var = parts.load(parts.obs), parts.load(parts.var)
    kind = named_type(feature_types(var), options.use_rep)
    name, stored = _choose(parts, "X" if kind else options.use_rep, options)
    is_raw, in_obsm = name == "raw" or (name == "X" and parts.X is None), name in parts.obsm
    matrix: Matrix = None if in_obsm or options.transpose else parts.left_in_file(stored)
    if matrix is None:
        values = parts.load(stored)
        values = values if sparse.issparse(values) else np.asarray(values)
        matrix = compact_matrix(values.T if options.transpose else values, name)
    var = parts.load(parts.raw_var) if is_raw else var
    notes = [f"AnnData, using {'raw/X' if is_raw else name}."]
    if options.transpose:
        if in_obsm:
            raise ValueError(f"{argument('transpose')} applies to X or a layer, not to {name}")
        obs, var, notes = var, obs, [*notes, TRANSPOSED]
    genes = distinct_names(map(str, var.index))
    if matrix.shape[0] != len(obs):
        raise ValueError(f"{name} has {matrix.shape[0]:,} rows for {len(obs):,} cells")
    table = Table(_frame(obs), matrix, named=False, representation=kind or name, notes=notes)
    if in_obsm:
        return replace(table, axes=_axes(parts, name, matrix, genes))

    if matrix.shape[1] != len(var):
        raise ValueError(f"{name} has {matrix.shape[1]:,} columns for {len(var):,} genes")
    kept, type_notes = features_of_type(feature_types(var), kind)
    if kept is not None:
        matrix, genes = matrix[:, kept], distinct_names(map(str, var.index[kept]))
    if options.recipe == "counts" and not (options.use_rep or is_raw):
        _require_counts(matrix, parts)
    return replace(
        table,
        matrix=matrix,
        matrix_names=genes,
        named=True,
        usual_recipe="counts" if are_gene_counts(matrix) else None,
        notes=[*notes, *type_notes],
    )


def feature_types(var: Any) -> list[str]:
    """Return each feature's type as Cell Ranger gives it, or nothing if there are no types."""
    if "feature_types" in var:
        return list(map(str, var["feature_types"]))
    types = list(map(str, var.get("feature_type", [])))  # CELLxGENE has biotypes by this name.
    return types if GENES in types else []


def components_key(obsm: Collection[str], varm: Collection[str]) -> str | None:
    """Find scanpy's principal components. Its `key_added` names scores and loadings alike."""
    return next((key for key in ("X_pca", "pca", *varm) if key in obsm), None)


def _choose(parts: _Parts, asked: str | None, options: ReadOptions) -> tuple[str, Any]:
    """Return a representation and its name. The default is what scanpy's own maps would show."""
    stored = {"X": parts.raw if parts.X is None else parts.X, "raw": parts.raw, **parts.obsm}
    stored |= {f"layers/{name}": layer for name, layer in parts.layers.items() if name}
    stored = {name: part for name, part in stored.items() if part is not None}
    if not (asked or options.transpose or options.recipe not in ("auto", "none")):
        # Old files hold each setting as an array of one value.
        of_graph = parts.graph_rep is not None and np.ravel(parts.load(parts.graph_rep)).tolist()[0]
        asked = of_graph if of_graph in parts.obsm else components_key(parts.obsm, parts.varm)
    wanted = asked or "X"
    for name in wanted, f"X_{wanted}", f"layers/{wanted}", wanted.removesuffix("/X"):
        if name in stored:
            return name, stored[name]
    raise ValueError(
        f"the file has no representation {wanted!r}.{nearest_match(wanted, stored)} "
        f"Choose one with {argument('use_rep')}: {listed(list(stored)) or 'there is none'}."
    )


def _axes(parts: _Parts, name: str, scores: Matrix, genes: list[str]) -> StoredAxes:
    """Corrected components, such as X_pca_harmony, lie on the axes of the plain ones."""
    if sparse.issparse(scores) or not (name in parts.varm or re.search("(?i)pca|harmony", name)):
        return StoredAxes({})
    loadings = parts.varm.get(name, parts.varm.get("PCs"))
    return StoredAxes.of(scores, genes, None if loadings is None else parts.load(loadings))


def _require_counts(matrix: Matrix, parts: _Parts) -> None:
    others = ["raw"] * (parts.raw is not None) + list(filter(None, parts.layers))
    if others and (sample_rows(matrix, MAX_FITTED_ROWS).min() < 0 or are_logged(matrix)):
        raise ValueError(
            "X is already logged or scaled, and the counts recipe needs raw counts. Name them "
            f"with {' or '.join(argument('use_rep', name) for name in others)}."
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
    if column.dtype == "category" and len(column.cat.categories):  # Each is converted once.
        names = pandas_column(name, column.cat.categories.to_series())
        return names.extend_constant(None, 1).gather(column.cat.codes.to_numpy())
    cells = column.astype(object).where(column.notna(), None)
    values = [
        cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell for cell in cells
    ]
    converted = pl.Series(name, values, strict=False)
    first = next((cell for cell in cells if cell is not None), None)
    if getattr(first, "dtype", None) == np.float32 and converted.dtype == pl.List(pl.Float64):
        return converted.cast(pl.List(pl.Float32))
    return as_text(converted) if converted.dtype == pl.Object else converted
