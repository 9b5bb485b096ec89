"""How rows that principal axes were not fitted on differ from those that they were."""

import numpy as np

from steermap.neighbors.search import make_space
from steermap.preprocessing.components import Components
from steermap.spectral.principal import reduction_axes
from steermap.validation.matrix import Array, Matrix

# The quantiles at which distances are compared. Further out, too few rows are held out.
SHRINKAGE_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
_HELD_OUT_SHARE = 0.15  # Little enough that the other rows give much the same axes.
# A small table is fitted several times, as fewer rows give too noisy a quantile.
_MIN_HELD_OUT, _MAX_HELD_OUT = 800, 2000
_NEIGHBORS = 10


def distance_shrinkage(sample: Matrix, scores: Array) -> Array:
    """Return new rows' distances to their neighbours over those of the rows behind the `scores`.

    Axes follow the noise of the rows that they are fitted on, so new rows get smaller scores. To
    measure that, the axes are fitted again without some rows. There is a ratio for each level.
    """
    n_held = min(int(_HELD_OUT_SHARE * len(scores)), _MAX_HELD_OUT)
    if n_held < _NEIGHBORS:
        return np.ones(len(SHRINKAGE_LEVELS))
    order, folds = np.random.default_rng(0).permutation(len(scores)), []
    for start in range(0, min(_MIN_HELD_OUT, len(order) - n_held), n_held):
        held = order[start : start + n_held]
        rest = order[~np.isin(order, held)]
        axes = Components(*reduction_axes(sample[rest], scores.shape[1], np.float32))
        refitted, probes = axes.transform(sample), rest[:n_held]
        # With fewer rows, the fitted ones lie farther apart too. That is divided out.
        own, usual = (_distances(each, probes, rest, skip=1).mean() for each in (refitted, scores))
        drift = own / usual if own * usual > 0 else 1
        folds.append([_distances(refitted, held, rest) / drift, _distances(scores, held, rest)])
    outside, inside = np.quantile(np.hstack(folds), SHRINKAGE_LEVELS, axis=1).T
    ratios = np.divide(outside, inside, out=np.ones_like(inside), where=inside * outside > 0)
    # The noise that axes follow falls as the root of the number of rows that they are fitted on.
    return ratios ** np.sqrt(1 - n_held / len(order))


def _distances(scores: Array, rows: Array, among: Array, skip: int = 0) -> Array:
    distances = make_space(scores[among], "euclidean").search(scores[rows], _NEIGHBORS + skip)[1]
    return distances[:, skip:].mean(axis=1, dtype=np.float64)
