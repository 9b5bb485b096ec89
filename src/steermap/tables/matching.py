"""Match a table's columns to a model that was fitted in Python, and has no stored preparation."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.wording import counted, listed
from steermap.tables.columns.numbers import vector_lengths
from steermap.tables.formats.h5ad import ROW_NAMES
from steermap.tables.options import ReadOptions
from steermap.tables.preparation import Preparation
from steermap.tables.table import Table, find_column, match_column, positional_name, select_columns


def plain_preparation(model: Any, table: Table, options: ReadOptions) -> Preparation:
    """Match by name if both sides have names, else by position. Nothing is imputed or scaled."""
    columns = table.frame.columns
    names = list(getattr(model, "feature_names_in_", ())) if table.named else []
    widths: dict[str, int] = {}
    excluded = select_columns(options.exclude, columns, "exclude")
    if options.id is None:
        unused = [name for name in columns if name not in (*names, *excluded, *table.hidden)]
        id_column = match_column("id", unused) or match_column(ROW_NAMES, unused)
    else:
        id_column = find_column(options.id, columns, "id")
    if names:
        refuse_column_choice(options)
        features = names
    elif table.matrix is not None:
        features = [positional_name(position) for position in range(model.n_features_in_)]
    else:
        features, widths = _by_position(table, model.n_features_in_, id_column, options)
    return Preparation(
        features=features,
        vector_widths=widths,
        columns=[name for name in columns if not names or name == id_column],
        named=bool(names) or (table.named and table.matrix is None),
        id=id_column,
        dtype=_precision(table, features),
        excluded=excluded,
        options=replace(
            options, id=None, labels=None, samples=None, columns=[], exclude=[], keep=[]
        ),
    )


def refuse_column_choice(options: ReadOptions) -> None:
    if options.columns:
        raise ValueError(f"the model names its own columns: omit {argument('columns')}")


def _by_position(
    table: Table, n_features: int, id_column: str | None, options: ReadOptions
) -> tuple[list[str], dict[str, int]]:
    """Use all columns but the id, or else the one vector column that has the model's width."""
    frame = table.frame
    left_out = {id_column, *select_columns(options.exclude, frame.columns, "exclude")}
    of_study = [name for typed in options.study_roles.values() for name in typed]
    left_out.update(select_columns(of_study, frame.columns, "batch", required=False))
    left_out.update([] if options.columns else [*table.metadata, *table.hidden])
    asked = select_columns(options.columns, frame.columns, "columns") or frame.columns
    features = [name for name in asked if name not in left_out]
    widths = {
        name: int(vector_lengths(frame[name]).max())
        for name in features
        if frame[name].dtype.is_nested() and _item_type(frame[name].dtype).is_numeric()
    }
    if sum(widths.get(name, 1) for name in features) == n_features:
        return features, widths
    if len(whole := [name for name in widths if widths[name] == n_features]) == 1:
        return whole, {whole[0]: n_features}
    raise ValueError(
        f"the model's {counted(n_features, 'feature')} can be matched only by position, and the "
        f"table has {len(features):,}: {listed(features)}. Give the features, in the model's "
        f"order, with {argument('columns')}, or leave the others out with {argument('id')} and "
        f"{argument('exclude')}."
    )


def _item_type(dtype: Any) -> Any:
    return _item_type(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else dtype


def _precision(table: Table, features: list[str]) -> str:
    """Single precision stays single, as it does in `transform`."""
    if table.matrix is not None:
        single = table.matrix.dtype == np.float32
    else:
        single = all(_item_type(table.frame.schema.get(name)) == pl.Float32 for name in features)
    return "float32" if single else "float64"
