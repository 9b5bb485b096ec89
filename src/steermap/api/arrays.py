"""Arrays, and the arguments that describe their rows, as a Dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.groups.markers import Features
from steermap.html.columns import as_column, as_texts
from steermap.runtime.wording import counted
from steermap.tables.columns.privacy import holds_addresses
from steermap.tables.dataset import Dataset
from steermap.tables.options import STUDY_ROLES
from steermap.tables.originals import Originals
from steermap.validation.batches import as_batches
from steermap.validation.labels import Labels
from steermap.validation.matrix import Matrix
from steermap.validation.targets import Measurements


def as_dataset(
    X: Any,
    matrix: Matrix,
    labels: Labels | None,
    target: Measurements | None,
    *,
    target_name: str,
    ids: Any = None,
    columns: Any = None,
    text: Any = None,
    features: Any = None,
    feature_names: Sequence[str] | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """`matrix` is X once checked. A data frame also brings the names of its rows and columns."""
    n_rows, n_columns = matrix.shape
    if ids is None:
        ids = X.index if hasattr(X, "iloc") else np.arange(n_rows)
        if holds_addresses(as_texts(as_column("ids", ids, n_rows))):
            ids = np.arange(n_rows)
    if text is not None:
        name = getattr(text, "name", None)
        text = as_texts(as_column("text", text, n_rows)).alias(
            name if type(name) is str else "text"
        )
    if features is not None:
        shown = Features.of(features, feature_names, n_rows)
        originals = Originals(shown.values, shown.names)
    else:
        names = getattr(X, "columns", None) if feature_names is None else feature_names
        if names is not None and len(names) != n_columns:
            raise ValueError(f"feature_names has {len(names)} names, but X has {n_columns} columns")
        originals = Originals(matrix, None if names is None else list(map(str, names)))
    has_gaps = features is not None and not sparse.issparse(originals.values)
    given = [name for name, y in [("labels", labels), ("a continuous target", target)] if y]
    held = f"{n_rows:,} rows of {counted(originals.values.shape[1], 'column')}"
    return Dataset(
        X=matrix,
        ids=as_texts(as_column("ids", ids, n_rows)).alias("id"),
        labels=labels,
        target=target,
        text=text,
        kept=_as_frame(columns, n_rows),
        _names={"target": target_name},
        notes=list(notes) or [f"{held}, with {' and '.join(given) or 'no labels'}."],
        blank_rows=np.isnan(originals.values).all(axis=1) if has_gaps else np.zeros(n_rows, bool),
        load_originals=lambda: originals,
    )


def study_arrays(source: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords that hold a value for each row, where others name columns."""
    rows = source.X if isinstance(source, Dataset) else source
    has_columns = not isinstance(source, Dataset | np.ndarray) and not sparse.issparse(source)
    n_rows = rows.shape[0] if hasattr(rows, "shape") else None

    def holds_values(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return len(value) == n_rows or not has_columns
        return np.ndim(value) > 0

    return {role: keywords[role] for role in STUDY_ROLES if holds_values(keywords.get(role))}


def with_study(data: Dataset, arrays: Mapping[str, Any]) -> Dataset:
    """Only a condition can be a number. Several columns of batches are combined."""
    study, n_rows = data.study.to_dict(), len(data.ids)
    for role, values in arrays.items():
        if role == "batch":
            batches = as_batches(values, n_rows)
            study[role] = pl.Series(batches.classes).gather(batches.codes)
        else:
            column = _as_frame({role: values}, n_rows)[role]
            column = column.fill_nan(None) if column.dtype.is_float() else column
            study[role] = column if role == "condition" else column.cast(pl.String)
    ordered = {role: study[role] for role in STUDY_ROLES if role in study}
    return replace(data, study=pl.DataFrame(ordered)) if arrays else data


def _as_frame(table: Any, n_rows: int) -> pl.DataFrame:
    """The columns of a mapping or of a pandas or Polars frame, each as numbers or as texts."""
    if table is None:
        return pl.DataFrame()
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise ValueError(f"columns must be a data frame or a dict; got {type(table).__name__}")
    names = table if isinstance(table, Mapping) else table.columns
    columns = {str(name): as_column(f"column {name!r}", table[name], n_rows) for name in names}
    return pl.DataFrame(
        {n: c if c.dtype.kind in "iuf" else as_texts(c) for n, c in columns.items()}
    )


def check_same_rows(n_rows: int, **results: Any) -> None:
    """Refuse a result that belongs to other data. Groups have a label for each row."""
    for name, result in results.items():
        if result is None or result is False:
            continue
        found = len(result.labels) if name in ("islands", "clusters") else result.n_rows
        if found != n_rows:
            raise ValueError(f"{name} was computed on {found} rows, but the data has {n_rows}")
