"""New groups that principal components hide: rows that share what the components leave out.

What sets an unseen cell type apart is genes that hardly varied in the training cells, so it lies
outside the components. A group is new if its mean residual would have made a component of its own.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans

from steermap.preprocessing.residuals import Residuals
from steermap.validation.matrix import Array, Matrix

MIN_GROUP_ROWS = 10
# Seeds are k-means cells of about this size. Smaller ones have too noisy a mean.
_SEED_ROWS, _MAX_SEEDS = 40, 50
# A known type of a share p of the training rows has a squared mean residual below the limit over p.
# A larger share of the new rows is not counted, so that common types may arrive in bulk.
_MAX_SHARE = 0.2
_STANDARD_ERRORS = 3
_STEPS = 5


def left_out_groups(matrix: Matrix, residuals: Residuals, distinct: Array) -> list[Array]:
    """Return the masks of disjoint groups. Only the `distinct` rows count as evidence."""
    n_seeds = min(len(distinct) // _SEED_ROWS, _MAX_SEEDS)
    if n_seeds < 2 or residuals.limit <= 0:
        return []
    # The seeds are chosen without the residuals, so that noise there cannot make one.
    cells = np.full(matrix.shape[0], -1)
    cells[distinct] = KMeans(n_seeds, n_init=1, random_state=0).fit_predict(matrix[distinct])
    free, least = cells >= 0, residuals.limit / _MAX_SHARE
    strengths = [_strength(residuals, cells == cell, free) for cell in range(n_seeds)]
    groups = []
    for cell in np.argsort(strengths, kind="stable")[::-1]:
        seed = (cells == cell) & free
        if _strength(residuals, seed, free) <= least / 2:  # A seed may be mixed.
            continue
        group = _grown(residuals, seed, free)
        share = min(group.sum() / len(distinct), _MAX_SHARE)
        if share * _strength(residuals, group, free) > residuals.limit:
            groups.append(group)
            free = free & ~group
    return _merged(residuals, groups, free, least)


def _merged(residuals: Residuals, groups: list[Array], others: Array, least: float) -> list[Array]:
    """Join the groups whose common part would itself make a new group, as a type's subtypes do."""
    if len(groups) < 2:
        return groups
    means = np.array([residuals.mean(group) for group in groups]) - residuals.mean(others)
    count, parts = connected_components(means @ means.T > least, directed=False)
    return [np.array(groups)[parts == part].any(axis=0) for part in range(count)]


def _strength(residuals: Residuals, group: Array, free: Array) -> float:
    """A lower bound on the squared mean residual, both from zero and from that of the other rows.

    The second discounts what all new rows share, as those of a new batch do.
    """
    others = free & ~group
    if min(group.sum(), others.sum()) < MIN_GROUP_ROWS:
        return 0.0
    own, rest = residuals.mean(group), residuals.mean(others)
    shared = _with_others(residuals, group, own)[group]
    square = shared.mean()
    contrast = square - 2 * own @ rest + _with_others(residuals, others, rest)[others].mean()
    return float(min(square, contrast) - _STANDARD_ERRORS * shared.std() / np.sqrt(len(shared)))


def _grown(residuals: Residuals, group: Array, free: Array) -> Array:
    """2-means along the residuals: take the rows that are nearer the group than the others."""
    for _ in range(_STEPS):
        others = free & ~group
        if min(group.sum(), others.sum()) < MIN_GROUP_ROWS:
            break
        own, rest = (_with_others(residuals, m, residuals.mean(m)) for m in (group, others))
        leaning = own - rest
        group = free & (leaning > (leaning[group].mean() + leaning[others].mean()) / 2)
    return group


def _with_others(residuals: Residuals, group: Array, mean: Array) -> Array:
    """Each row's inner product with the group's `mean`, with the row itself left out of that."""
    size = group.sum()
    return (size * residuals.along(mean) - group * residuals.squares) / (size - group)
