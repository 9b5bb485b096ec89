"""The few features that the page holds, at one byte a value."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from steermap.html.packing import Json, pack_counts, pack_floats
from steermap.runtime.threads import run_chunks, run_tasks
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array, Matrix, to_dense
from steermap.validation.targets import Measurements

MOST_FEATURES = 50
_LEVELS = 256
_BANDS = 10
_VALUES_A_BLOCK = 1 << 21


def page_features(
    matrix: Matrix, labels: Labels | None, names: Sequence[str], rows: Array
) -> list[Json]:
    chosen = best_features(matrix, labels)
    values = to_dense(matrix[:, chosen][rows])
    columns = zip(chosen, values.T, strict=True)
    return run_tasks([partial(_in_bytes, names[feature], column) for feature, column in columns])


def value_bands(measurements: Measurements) -> Labels:
    """Tenths of the rows by value. A feature that parts them is related to the value."""
    values, known = measurements.values, measurements.known
    edges = np.quantile(values[known], np.linspace(0, 1, _BANDS + 1)[1:-1])
    # Counted from both sides, so that a value which many rows share has a band of its own.
    bands = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return as_labels(np.where(known, bands, np.nan), len(values))


def parts_classes(labels: Labels | None) -> bool:
    return labels is not None and bool(np.count_nonzero(labels.counts) > 1)


def best_features(matrix: Matrix, labels: Labels | None) -> Array:
    """Those with the largest share of their variance between classes, or the most variance."""
    n_rows, n_features = matrix.shape
    if n_features <= MOST_FEATURES:
        return np.arange(n_features)
    if labels is not None and parts_classes(labels):
        rows, groups = np.flatnonzero(labels.known), labels.codes[labels.known]
    else:
        rows, groups = np.arange(n_rows), np.zeros(n_rows, dtype=np.int32)
    sizes = np.bincount(groups)
    members = sparse.csr_array((np.ones(len(rows)), (groups, np.arange(len(rows)))))
    columns = sparse.csc_array(matrix[rows]) if sparse.issparse(matrix) else None

    def merit(start: int, stop: int) -> Array:
        if columns is None:  # Less a row, so that a large offset cannot swamp the variance.
            block = matrix[rows, start:stop] - matrix[rows[0], start:stop].astype(np.float64)
            sums = members @ block
        else:
            block = columns[:, start:stop].astype(np.float64)
            sums = (members @ block).toarray()
        of_the_mean = sums.sum(axis=0) ** 2 / len(rows)
        total = (block * block).sum(axis=0) - of_the_mean
        between = (sums**2 / np.maximum(sizes, 1)[:, None]).sum(axis=0) - of_the_mean
        return between / np.where(total > 0, total, np.inf) if len(sizes) > 1 else total

    width = _VALUES_A_BLOCK // (len(rows) if columns is None else len(sizes))
    merits = np.concatenate(run_chunks(merit, n_features, width))
    return np.sort(np.argsort(-merits, kind="stable")[:MOST_FEATURES])


def _in_bytes(name: str, values: Array) -> Json:
    """Levels spread evenly over the distinct values: counts stay exact, outliers cost nothing."""
    values = values.astype(np.float64)
    order = np.argsort(values)  # One sort serves both the distinct values and the codes.
    rising = values[order]
    distinct = rising[np.r_[True, rising[1:] != rising[:-1]]]
    places = np.linspace(0, len(distinct) - 1, min(_LEVELS, len(distinct)))
    levels = distinct[np.rint(places).astype(np.intp)]
    codes = np.empty(len(values), np.intp)
    codes[order] = np.searchsorted((levels[:-1] + levels[1:]) / 2, rising)
    # Each level is the mean of its values, so that the means of selections have no bias.
    sizes = np.bincount(codes)
    means = np.bincount(codes, weights=values) / np.maximum(sizes, 1)
    return {"name": name, "levels": pack_floats(means, 8), "codes": pack_counts(codes)}
