"""A map of cells as an AnnData file, which scanpy plots."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.analysis.of_data import as_series
from steermap.analysis.of_map import MapAnalysis
from steermap.runtime.files import whole_file
from steermap.tables.table import distinct_names

H5AD_FILE = "map.h5ad"
_NUMBERED_GROUPS = ("cluster", "island", "new_group")


def writes_h5ad(result: MapAnalysis) -> bool:
    """Whether a map of cells was fitted, and the anndata extra is installed."""
    data, preparation = result.data, result.data.preparation
    if result.model is None or preparation is None or data.precomputed:
        return False
    has_recipe = preparation.steps.counts is not None or preparation.steps.cytometry is not None
    is_anndata = preparation.id == "obs_names" or any(
        file.suffix.lower() in (".h5ad", ".zarr") for file in data.files
    )
    return (has_recipe or is_anndata) and find_spec("anndata") is not None


def write_h5ad(result: MapAnalysis, rows: pl.DataFrame, path: Path) -> None:
    """Write the `rows` of map.csv and what the page holds. No other part of the input is copied."""
    import anndata
    import pandas as pd

    data, originals = result.data, result.data.originals
    columns = {c.name: c for c in rows.drop("id", pl.selectors.matches(r"^map_\d+$"))}
    columns = {name: c for name, c in columns.items() if c.count()}
    values = result.measurements
    numbers = [] if values is None else [as_series(values).alias(data._name_of(values))]
    for column in *numbers, *data.study, *result.columns:
        if column.name not in columns:
            columns[column.name] = column
        elif not column.drop_nulls().equals(columns[column.name].filter(column.is_not_null())):
            columns[f"{column.name} (table)"] = column
    # HDF5 reads a slash as a folder, and AnnData keeps "_index" for itself.
    names = distinct_names(["_index", *(name.replace("/", "_") for name in columns)])[1:]
    obs = pd.DataFrame(
        dict(zip(names, map(_obs_column, columns.values()), strict=True)),
        index=pd.Index(distinct_names(data.ids.fill_null("")), dtype=object),
    )
    X, genes = originals.values, originals.names
    if genes and data.preparation and (excluded := set(data.preparation.excluded)) & set(genes):
        shown = [position for position, name in enumerate(genes) if name not in excluded]
        X, genes = X[:, shown], [genes[position] for position in shown]
    adata = anndata.AnnData(
        # A matrix that was too large to load is not copied.
        sparse.csr_matrix(X) if sparse.issparse(X) else X if isinstance(X, np.ndarray) else None,
        obs=obs,
        var=genes and pd.DataFrame(index=pd.Index(genes, dtype=object)),
        obsm={"X_steermap": result.embedding},
    )
    with whole_file(path) as draft:
        adata.write_h5ad(draft)


def _obs_column(column: pl.Series) -> Any:
    """scanpy colours by categories, or by numbers with NaN where one is missing."""
    import pandas as pd

    if column.dtype.is_numeric() and column.name not in ("label", *_NUMBERED_GROUPS):
        return column.to_numpy()
    levels = column.drop_nulls().unique().sort().cast(pl.String).to_list()
    return pd.Categorical(column.cast(pl.String).to_list(), pd.Index(levels, dtype=object))
