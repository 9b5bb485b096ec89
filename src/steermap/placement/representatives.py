"""Choose the training rows that a small model keeps."""

import numpy as np

from steermap.engines.edges import spatial_order
from steermap.neighbors.space import Space
from steermap.validation.matrix import Array

_NEIGHBORS = 15


def representative_rows(space: Space, positions: Array, codes: Array | None, count: int) -> Array:
    """Divide each class into patches of the map, and return the most typical row of each.

    A row is typical if many rows of its class have it as a neighbour, and few of other classes.
    Every class keeps a row if `count` allows.
    """
    codes = np.zeros(space.n_rows, np.int32) if codes is None else codes + 1
    neighbors = space.neighbors(_NEIGHBORS).indices
    signs = np.where(codes[neighbors] == codes[:, None], 1, -1)
    typicality = np.bincount(neighbors.ravel(), signs.ravel(), space.n_rows)

    order = spatial_order(positions)
    order = order[np.argsort(codes[order], kind="stable")]
    sizes = np.bincount(codes)
    shares, first_rows = _shares(sizes, count), np.cumsum(sizes) - sizes
    own = codes[order]
    within = (np.arange(space.n_rows) - first_rows[own]) * shares[own] // sizes[own]
    patches = np.where(shares[own] > 0, (np.cumsum(shares) - shares)[own] + within, count)
    ranked = np.lexsort((-typicality[order], patches))
    return np.sort(order[ranked[np.searchsorted(patches[ranked], np.arange(count))]])


def _shares(sizes: Array, count: int) -> Array:
    """Divide `count` among the classes in proportion to their sizes, after giving each one."""
    first = (sizes > 0) * (np.count_nonzero(sizes) <= count)
    bounds = np.cumsum(sizes - first) * (count - first.sum()) // (sizes - first).sum()
    return first + np.diff(bounds, prepend=0)
