"""Check the arguments of `report` that describe the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from steermap.groups.markers import Features
from steermap.html.columns import as_column, as_texts, heading
from steermap.html.packing import Json
from steermap.neighbors.space import Space
from steermap.validation.matrix import Array


def row_ids(X: Any, given: Any, n_rows: int) -> Array:
    if given is None:
        given = X.index if hasattr(X, "iloc") else np.arange(n_rows)
    return as_column("ids", given, n_rows)


def row_texts(text: Any, n_rows: int) -> pl.Series | None:
    if text is None:
        return None
    name = getattr(text, "name", None)
    return as_texts(as_column("text", text, n_rows)).alias(name if isinstance(name, str) else "")


def row_features(X: Any, given: Any, names: Sequence[str] | None, space: Space) -> Features | None:
    if given is not None:
        return Features.of(given, names, space.n_rows)
    if space.metric == "precomputed":
        return None
    names = getattr(X, "columns", None) if names is None else names
    if names is not None and len(names) != (n_columns := space.matrix.shape[1]):
        raise ValueError(f"feature_names has {len(names)} names, but X has {n_columns} columns")
    return Features.of(space.matrix, names, space.n_rows)


def check_same_rows(n_rows: int, **results: Any) -> None:
    """Refuse a result that belongs to other data. Islands have a label for each row."""
    for name, result in results.items():
        if result is None or result is False:
            continue
        found = len(result.labels) if name == "islands" else result.n_rows
        if found != n_rows:
            raise ValueError(f"{name} was computed on {found} rows, but the data has {n_rows}")


def first_coloring(name: str, data: Json, columns: Sequence[str], features: Features | None) -> str:
    """Return the page's own name for the column that `color_by` asks for."""
    islands = data["islands"] and data["islands"]["column"]
    own = filter(None, [data["classes"], data["target"], islands, *data["scores"], *data["kept"]])
    names = {column.get("key", column["name"]): column["name"] for column in own}
    names |= {each: each for each in columns}
    if heading(name) in columns:
        return heading(name)
    if name in names or name in names.values() or name in ((features and features.names) or ()):
        return str(names.get(name, name))
    raise ValueError(f"color_by must name a feature or one of {', '.join(names)}; got {name!r}")
