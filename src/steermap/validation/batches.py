"""One or several columns of batches, as one name for each row."""

from typing import Any

import numpy as np

from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import without_mask


def as_batches(batch: Any, n_rows: int) -> Labels:
    """The batches, named by text. With several columns, each combination of values is one."""
    if batch is None:
        raise ValueError("each row needs a batch; got batch=None. Pass them as batch=.")
    columns = [_checked(column, n_rows) for column in _columns(batch, n_rows)]
    codes, names = np.zeros(n_rows, np.int64), [[]]  # type: ignore[var-annotated]
    for column in columns:
        values = column.spellings
        pairs, codes = np.unique(codes * len(values) + column.codes, return_inverse=True)
        names = [[*names[pair // len(values)], values[pair % len(values)]] for pair in pairs]
    classes, order = np.unique([" / ".join(name) for name in names], return_inverse=True)
    return Labels(order[codes].astype(np.int32), classes)


def _columns(batch: Any, n_rows: int) -> list[Any]:
    if isinstance(batch, Labels):
        return [batch]
    if hasattr(batch, "columns"):  # Each keeps its own type.
        return [batch[name] for name in batch.columns]
    is_list = isinstance(batch, list | tuple)
    table = np.array(batch, dtype=object) if is_list else np.asarray(without_mask(batch))
    if table.ndim not in (1, 2) or not table.size:
        raise ValueError(f"batch must be one column or several; got the shape {table.shape}")
    if table.ndim == 1:
        return [table]
    return list(table if is_list and len(table) != n_rows else table.T)


def _checked(column: Any, n_rows: int) -> Labels:
    if len(column) != n_rows:
        raise ValueError(f"batch has {len(column):,} values, but the data has {n_rows:,} rows")
    labels = as_labels(column, n_rows, signed=True)
    if len(missing := np.flatnonzero(~labels.known)):
        raise ValueError(
            f"the batch is missing in {len(missing):,} of {n_rows:,} rows. Fill it in, give those "
            "rows a batch of their own, or leave them out."
        )
    return labels
