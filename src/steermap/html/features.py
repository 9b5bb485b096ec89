"""The few features that the page holds, at one byte per value."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from steermap.html.packing import Json, pack_counts, pack_floats
from steermap.runtime.threads import run_chunks, run_tasks
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array, Matrix, to_dense
from steermap.validation.targets import Measurements

# At one byte each, 70,000 points then take under 5 MB of the page.
MAX_FEATURES = 50
_LEVELS = 256
# A continuous target is cut into deciles, which catch a non-linear relation too.
_BANDS = 10
# Bounds the float64 copy that one thread makes to 16 MB.
_VALUES_PER_BLOCK = 1 << 21


def page_features(
    matrix: Matrix, labels: Labels | None, names: Sequence[str], rows: Array
) -> list[Json]:
    chosen = best_features(matrix, labels)
    values = to_dense(matrix[:, chosen][rows])
    columns = zip(chosen, values.T, strict=True)
    return run_tasks([partial(_quantized, names[feature], column) for feature, column in columns])


def value_bands(measurements: Measurements) -> Labels:
    """Group the rows by decile. A feature that separates the groups is related to the value."""
    values, known = measurements.values, measurements.known
    edges = np.quantile(values[known], np.linspace(0, 1, _BANDS + 1)[1:-1])
    # Counted from both sides, so that a value which many rows share has a band of its own.
    bands = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return as_labels(np.where(known, bands, np.nan), len(values))


def has_several_classes(labels: Labels | None) -> bool:
    return labels is not None and bool(np.count_nonzero(labels.counts) > 1)


def best_features(matrix: Matrix, labels: Labels | None) -> Array:
    """Choose the features with the largest share of between-class variance, or most variance."""
    n_rows, n_features = matrix.shape
    if n_features <= MAX_FEATURES:
        return np.arange(n_features)
    if labels is not None and has_several_classes(labels):
        rows, groups = np.flatnonzero(labels.known), labels.codes[labels.known]
    else:
        rows, groups = np.arange(n_rows), np.zeros(n_rows, dtype=np.int32)
    sizes = np.bincount(groups)
    members = sparse.csr_array((np.ones(len(rows)), (groups, np.arange(len(rows)))))
    columns = sparse.csc_array(matrix[rows]) if sparse.issparse(matrix) else None

    def relevance(start: int, stop: int) -> Array:
        if columns is None:  # Subtract a row, so that a large offset cannot swamp the variance.
            block = matrix[rows, start:stop] - matrix[rows[0], start:stop].astype(np.float64)
            sums = members @ block
        else:
            block = columns[:, start:stop].astype(np.float64)
            sums = (members @ block).toarray()
        of_the_mean = sums.sum(axis=0) ** 2 / len(rows)
        total = (block * block).sum(axis=0) - of_the_mean
        between = (sums**2 / np.maximum(sizes, 1)[:, None]).sum(axis=0) - of_the_mean
        return between / np.where(total > 0, total, np.inf) if len(sizes) > 1 else total

    width = _VALUES_PER_BLOCK // (len(rows) if columns is None else len(sizes))
    scores = np.concatenate(run_chunks(relevance, n_features, width))
    return np.sort(np.argsort(-scores, kind="stable")[:MAX_FEATURES])


def _quantized(name: str, values: Array) -> Json:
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
