"""The features that the page holds, in their own units: all of them, or the most telling."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from steermap.groups.markers import Features, Moments
from steermap.html.packing import PAGE_BYTES_PER_BYTE, Json, pack_counts, pack_floats, pack_texts
from steermap.html.rows import random_rows
from steermap.runtime.wording import counted
from steermap.tables.originals import Originals
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array, Matrix, to_dense
from steermap.validation.targets import Measurements

# Nobody looks up a pixel or a dimension of an embedding by its number, so few of these are held.
MAX_UNNAMED = 50
# Tables and downloads list so many features. The others can still colour the map.
_MAX_LISTED = 100
# Enough rows to rank the features.
_RANKED_ROWS = 5000
# A continuous target is cut into deciles, which catch a non-linear relation too.
_BANDS = 10
# Up to this many values are held to their last digit.
_MAX_EXACT_VALUES = 200_000
# A stored value of a sparse column also needs its distance in rows from the one before.
_BYTES_PER_STEP = 1.5
# A half-precision float ends just below 2**16.
_HALF_EXPONENT = 15


def page_features(
    features: Features, groups: Labels | None, markers: Sequence[str], rows: Array, room: int
) -> tuple[Json, str]:
    """Return the features of `rows` that fit in `room` bytes, and a sentence on what was lost.

    The clusters' `markers` come first, then the features that separate the `groups`.
    """
    values = features.values[rows]
    are_counts, n_features = features.are_counts, values.shape[1]
    names = features.names or [f"feature {index}" for index in range(n_features)]
    is_sparse = sparse.issparse(values) or are_counts
    values = sparse.csc_array(values) if is_sparse else values
    stored = np.diff(values.indptr) if is_sparse else np.full(n_features, len(rows))

    has_names = features.names is not None and Originals(values, names).have_names
    ranked = _ranked(features, groups, markers)[: None if has_names else MAX_UNNAMED]
    width, n_held = _what_fits(stored[ranked], is_sparse, room)
    is_small = stored[ranked].sum() <= _MAX_EXACT_VALUES
    width = 8 if width == 4 and is_small and values.dtype != np.float32 else width
    held = np.sort(ranked[:n_held])
    block = _sparse_block(values[:, held], width) if is_sparse else _block(values[:, held], width)
    block |= {
        "names": pack_texts([names[index] for index in held]),
        "listed": np.sort(np.searchsorted(held, ranked[: min(n_held, _MAX_LISTED)])).tolist(),
        "totals": pack_floats(values.sum(axis=1)) if are_counts else None,
    }
    return block, _described(n_held, n_features, width, groups)


def value_bands(measurements: Measurements) -> Labels:
    """Group the rows by decile. A feature that separates the groups is related to the value."""
    values, known = measurements.values, measurements.known
    edges = np.quantile(values[known], np.linspace(0, 1, _BANDS + 1)[1:-1])
    # Counted from both sides, so that a value which many rows share has a band of its own.
    bands = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return as_labels(np.where(known, bands, np.nan), len(values))


def relevance(features: Features, groups: Labels | None) -> Array:
    """Return each feature's share of variance between the groups; without any, its variance."""
    codes = np.zeros(features.values.shape[0], np.intp)
    codes = groups.codes if groups is not None and _are_several(groups) else codes
    rows = np.flatnonzero(codes >= 0)
    rows = rows[random_rows(len(rows), _RANKED_ROWS)]
    present, codes = np.unique(codes[rows], return_inverse=True)
    moments = Moments.of(features, rows, codes, len(present))
    of_the_mean = moments.sums.sum(axis=0) ** 2 / np.maximum(moments.counts.sum(axis=0), 1)
    total = moments.squares.sum(axis=0) - of_the_mean
    between = (moments.sums**2 / np.maximum(moments.counts, 1)).sum(axis=0) - of_the_mean
    return np.asarray(between / np.where(total > 0, total, np.inf) if len(present) > 1 else total)


def _are_several(groups: Labels | None) -> bool:
    """With nearly a group for each row, every feature would separate them."""
    return groups is not None and 1 < int(np.count_nonzero(groups.counts)) <= _RANKED_ROWS // 10


def _ranked(features: Features, groups: Labels | None, markers: Sequence[str]) -> Array:
    is_marker = np.isin(features.names or [""] * features.values.shape[1], markers)
    return np.lexsort((-relevance(features, groups), ~is_marker))


def _what_fits(stored: Array, is_sparse: bool, room: int) -> tuple[int, int]:
    """Return the bytes per value and the number of features. Digits go before features do."""
    for width in 4, 2:
        costs = np.cumsum(stored * (width + _BYTES_PER_STEP * is_sparse) + 20)
        if (n_held := int(np.sum(costs * PAGE_BYTES_PER_BYTE <= room))) == len(stored):
            break
    return width, max(n_held, 1)


def _block(values: Matrix, width: int) -> Json:
    columns = to_dense(values).T
    units = _units(np.fmax.reduce(np.abs(columns, dtype=np.float64), axis=1), width)
    return {"values": pack_floats(columns / units[:, None], width), "units": units.tolist()}


def _sparse_block(values: sparse.csc_array, width: int) -> Json:
    values = values.astype(np.float64)
    values.sum_duplicates()
    sizes = np.diff(values.indptr)
    units = _units(to_dense(abs(values).nanmax(axis=0)).ravel(), width)
    steps = np.diff(values.indices, prepend=0)
    firsts = values.indptr[:-1][sizes > 0]
    steps[firsts] = values.indices[firsts]
    return {
        "values": pack_floats(values.data / np.repeat(units, sizes), width),
        "units": units.tolist(),
        "starts": pack_counts(values.indptr),
        "steps": pack_counts(steps),
    }


def _units(largest: Array, width: int) -> Array:
    """Return a power of two for each column that brings it into the range of a short float."""
    exponents = np.frexp(np.nan_to_num(largest))[1] - _HALF_EXPONENT
    is_needed = (width == 2) | (np.abs(exponents) > 100)
    return np.asarray(np.ldexp(1.0, np.where(is_needed, np.maximum(exponents, -1000), 0)))


def _described(n_held: int, n_features: int, width: int, groups: Labels | None) -> str:
    digits = ", to three digits" if width == 2 else ""
    if n_held == n_features:
        return f"It holds {counted(n_features, 'feature')}{digits}."
    criterion = "follow the labels or the target best" if _are_several(groups) else "vary most"
    return (
        f"It holds {n_held:,} of {n_features:,} features{digits}: any markers of the clusters, "
        f"then those that {criterion}."
    )
