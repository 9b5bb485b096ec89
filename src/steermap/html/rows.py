"""Which rows a page shows, when it cannot show all."""

import numpy as np

from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

# The share of the sample that is set aside, in equal parts, for the classes.
_RESERVED = 0.1


def shown_rows(n_rows: int, most: int, labels: Labels | None, always: Array) -> Array:
    """All rows, or `most` of them in order: `always`, a floor for each class, then any at all."""
    if n_rows <= most:
        return np.arange(n_rows)
    turn = np.random.default_rng(0).permutation(n_rows)
    if labels is not None:
        by_class = np.lexsort((turn, labels.codes))
        codes = labels.codes[by_class]
        place_in_class = np.arange(n_rows) - np.searchsorted(codes, codes)
        floor = max(1, int(_RESERVED * most) // (len(labels.classes) + 1))
        turn[by_class[place_in_class < floor]] -= n_rows
    turn[always] = -2 * n_rows
    return np.sort(np.argpartition(turn, most)[:most])
