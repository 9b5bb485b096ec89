"""Which rows a page holds details of, when it cannot hold those of all."""

import numpy as np

from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

# The share of the sample that is set aside, in equal parts, for the classes.
_RESERVED = 0.1


def random_rows(n_rows: int, limit: int) -> Array:
    """Return at most `limit` sorted rows, drawn evenly. A larger sample holds a smaller one."""
    return np.flatnonzero(_lottery(n_rows) < limit)


def ranked_rows(n_rows: int, limit: int, labels: Labels | None, always: Array) -> Array:
    """Return at most `limit` rows: first `always`, then a minimum per class, then random ones."""
    priority = _lottery(n_rows)
    if labels is not None:
        by_class = np.argsort(labels.codes.astype(np.int64) * n_rows + priority)
        codes = labels.codes[by_class]
        place_in_class = np.arange(n_rows) - np.searchsorted(codes, codes)
        floor = max(1, int(_RESERVED * limit) // (len(labels.classes) + 1))
        priority[by_class[place_in_class < floor]] -= n_rows
    priority[always] = np.arange(len(always)) - 2 * n_rows
    return np.argsort(priority)[:limit]


def _lottery(n_rows: int) -> Array:
    return np.random.default_rng(0).permutation(n_rows)
