"""Data frames, AnnData and arrays, read by the same rules as the files that would hold them."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.tables.formats.h5ad import anndata_table, pandas_column
from steermap.tables.formats.npy import array_table
from steermap.tables.formats.parquet_types import with_plain_types
from steermap.tables.options import COLUMN_LISTS, ReadOptions
from steermap.tables.table import Table, distinct_names, match_column
from steermap.tables.transposing import transposed
from steermap.validation.matrix import without_mask


def memory_table(data: Any, options: ReadOptions) -> Table:
    if hasattr(data, "obsm"):
        return anndata_table(data, options)
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        table = Table(with_plain_types(data.lazy()).collect())
    elif _is_pandas(data):
        table = _pandas_table(data)
    elif isinstance(data, Table):
        table = data
    elif sparse.issparse(data):
        table = array_table(data.copy(), "the matrix")
    elif np.ndim(data):
        table = array_table(np.asarray(without_mask(data)), "the array")
    else:
        raise ValueError(
            f"expected a path, a data frame, an AnnData or a matrix; got a {type(data).__name__}"
        )
    return transposed([table]) if options.transpose else table


def described(data: Any) -> str:
    if hasattr(data, "obsm"):
        return "an AnnData"
    return "a data frame" if hasattr(type(data), "columns") else "an array"


def with_column_names(options: ReadOptions, data: Any) -> ReadOptions:
    """Positions count a pandas frame's own columns, so name them before its index joins them."""
    if not _is_pandas(data) or options.transpose or options.labels:
        return options
    names = distinct_names(map(str, data.columns))
    roles = options.roles | {role: typed[0] for role, typed in options.study_roles.items()}
    named: dict[str, Any] = {
        role: match_column(typed, names) or typed for role, typed in roles.items()
    }
    for option in COLUMN_LISTS:
        named[option] = [match_column(typed, names) or typed for typed in getattr(options, option)]
    return replace(options, **named)


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc") and data.ndim == 2


def _pandas_table(data: Any) -> Table:
    index = data.index
    *names, id_name = distinct_names(map(str, [*data.columns, index.name or "index"]))
    columns = []
    for name, (_, values) in zip(names, data.items(), strict=True):
        column = pandas_column(name, values)
        # Categories such as "0" and "1" are not numbers.
        is_category = values.dtype == "category" and column.dtype == pl.String
        columns.append(column.cast(pl.Categorical) if is_category else column)
    is_numbered = index.name is None and index.dtype.kind in "iu"
    if is_numbered and (index.has_duplicates or np.array_equal(index, np.arange(len(index)))):
        return Table(pl.DataFrame(columns))
    if index.nlevels > 1:
        index = index.map(lambda levels: " ".join(map(str, levels)))
    frame = pl.DataFrame([pandas_column(id_name, index.to_series()), *columns])
    return Table(frame, default_id=id_name, metadata=[id_name])
