"""How rows that principal axes were not fitted on differ from those that they were."""

import numpy as np

from steermap.neighbors.search import make_space
from steermap.preprocessing.components import Components
from steermap.spectral.principal import reduction_axes
from steermap.validation.matrix import Array, Matrix

# The quantiles at which distances are compared. Further out, too few rows are held out.
SHRINKAGE_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.15, 2000
_NEIGHBORS = 10


def distance_shrinkage(sample: Matrix, scores: Array) -> Array:
    """Return new rows' distances to their neighbours over those of the rows behind the `scores`.

    Axes follow the noise of the rows that they are fitted on, so new rows get smaller scores. To
    measure that, the axes are fitted again without some rows. There is a ratio for each level.
    """
    order = np.random.default_rng(0).permutation(len(scores))
    held, rest = np.split(order, [min(int(_HELD_OUT_SHARE * len(order)), _MAX_HELD_OUT)])
    if len(held) < _NEIGHBORS:
        return np.ones(len(SHRINKAGE_LEVELS))
    refitted = Components(*reduction_axes(sample[rest], scores.shape[1], np.float32))

    def quantiles(rows: Array) -> Array:
        distances = make_space(rows[rest], "euclidean").search(rows[held], _NEIGHBORS)[1]
        return np.quantile(distances.mean(axis=1, dtype=np.float64), SHRINKAGE_LEVELS)

    outside, inside = quantiles(refitted.transform(sample)), quantiles(scores)
    return np.divide(outside, inside, out=np.ones_like(inside), where=inside * outside > 0)
