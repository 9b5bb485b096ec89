"""Which rows a page shows, when it cannot show all."""

import numpy as np

from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

# The share of the sample that is set aside, in equal parts, for the classes.
_RESERVED = 0.1


def shown_rows(n_rows: int, limit: int, labels: Labels | None, always: Array) -> Array:
    """Return at most `limit` sorted rows: `always`, a minimum per class, then random ones."""
    if n_rows <= limit:
        return np.arange(n_rows)
    priority = np.random.default_rng(0).permutation(n_rows)
    if labels is not None:
        by_class = np.lexsort((priority, labels.codes))
        codes = labels.codes[by_class]
        place_in_class = np.arange(n_rows) - np.searchsorted(codes, codes)
        floor = max(1, int(_RESERVED * limit) // (len(labels.classes) + 1))
        priority[by_class[place_in_class < floor]] -= n_rows
    priority[always] = -2 * n_rows
    return np.sort(np.argpartition(priority, limit)[:limit])
