"""Find new groups: new rows that are each other's neighbours, and unlike the training rows."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from steermap.neighbors.rounding import without_rounding
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.neighbors.votes import majority
from steermap.placement.left_out import MIN_GROUP_ROWS, left_out_groups
from steermap.preprocessing.residuals import Residuals
from steermap.validation.matrix import Array, Matrix

NO_GROUP = -1
_NEIGHBORS = 10
# Where new rows outnumber the training rows, they are each other's neighbours anyway. So only
# this many for each training row are compared, and the others follow them.
_NEW_PER_OLD = 0.5
# A row is at a group's core if it has so many new neighbours that chance gives no more than this.
_CHANCE = 0.01
_MIN_FRINGE_LINKS = 3  # A row at the fringe has a group's rows among this many of its neighbours.
# A known class that arrives in bulk has a median outlier rank of 0.5 or less. A new group's must
# exceed the first number, and its standard error is about the second over the root of its size.
_MIN_RANK, _RANK_SPREAD = 0.55, 0.6
_CALIBRATION_ROWS, _RANKED_ROWS = 500, 200


def find_new_groups(training: Space, new: Matrix, residuals: Residuals | None = None) -> Array:
    """Return each new row's group, numbered from the largest, or NO_GROUP."""
    added = make_space(new, training.metric)
    distinct, old = added.distinct_rows(), training.distinct_rows()
    # Copies are not more evidence, and the steps of rounded values are no gaps.
    training = training if len(old) == training.n_rows else training.subset(old)
    spread = without_rounding(added.subset(distinct), like=training).matrix
    groups = np.full(added.n_rows, NO_GROUP, np.intp)
    groups[distinct] = _groups_of_distinct(without_rounding(training), spread)
    if residuals is not None:
        for mask in left_out_groups(new, residuals, distinct):
            groups[mask] = groups.max() + 1
        groups = _by_size(groups)
    return groups[added.equal_rows()]


def _by_size(groups: Array) -> Array:
    """Number the groups from the largest, and dissolve those that are too small."""
    names, sizes = np.unique(groups[groups != NO_GROUP], return_counts=True)
    names = names[np.argsort(-sizes, kind="stable")][: np.sum(sizes >= MIN_GROUP_ROWS)]
    numbers = np.full(groups.max() + 2, NO_GROUP)
    numbers[names] = np.arange(len(names))
    return numbers[groups]


def _groups_of_distinct(training: Space, new: Matrix) -> Array:
    n_new, rng = new.shape[0], np.random.default_rng(0)
    compared = np.arange(min(n_new, int(_NEW_PER_OLD * training.n_rows)))  # In a random order.
    if len(compared) < MIN_GROUP_ROWS:
        return np.full(n_new, NO_GROUP)
    nearest_old, to_old = training.search(new, _NEIGHBORS)
    links = _new_neighbors(new, compared, to_old, training)
    cores = _cores(links[compared], len(compared) / (len(compared) + training.n_rows))
    votes = np.append(cores, NO_GROUP)[links]
    groups = majority(votes)
    groups[np.sum(votes == groups[:, None], axis=1) < _MIN_FRINGE_LINKS] = NO_GROUP

    groups, found = _by_size(groups), np.full(n_new, NO_GROUP)
    if groups.max() == NO_GROUP:
        return found
    usual = _usual_outlier_factors(training, rng)
    for name in range(groups.max() + 1):
        rows = rng.permutation(np.flatnonzero(groups == name))
        some = rows[:_RANKED_ROWS]
        factor = np.median(_outlier_factors(training, nearest_old[some], to_old[some]))
        if np.mean(usual < factor) > _MIN_RANK + _RANK_SPREAD / np.sqrt(len(rows)):
            found[rows] = found.max() + 1
    return found


def _new_neighbors(new: Matrix, compared: Array, to_old: Array, training: Space) -> Array:
    """Return those of each new row's nearest rows that are new, as places in `compared`, or -1."""
    found, distances = make_space(new[compared], training.metric).search(new, _NEIGHBORS + 1)
    distances[compared[found] == np.arange(len(found))[:, None]] = np.inf
    reach = np.sort(np.hstack([to_old, distances]), axis=1)[:, _NEIGHBORS - 1]
    return np.where(distances <= reach[:, None], found, -1)


def _cores(links: Array, new_share: float) -> Array:
    """Number the connected sets of rows whose neighbours are mostly new."""
    counts = np.minimum(np.sum(links >= 0, axis=1), _NEIGHBORS)
    is_core = (counts > _NEIGHBORS / 2) & (bdtrc(counts - 1, _NEIGHBORS, new_share) <= _CHANCE)
    rows, slots = np.nonzero((links >= 0) & is_core[:, None] & is_core[links])
    graph = sparse.csr_array((np.ones(len(rows)), (rows, links[rows, slots])), (len(links),) * 2)
    return np.where(is_core, connected_components(graph * graph.T, directed=False)[1], NO_GROUP)


def _usual_outlier_factors(training: Space, rng: np.random.Generator) -> Array:
    rows = rng.permutation(training.n_rows)[:_CALIBRATION_ROWS]
    return _outlier_factors(training, *_nearest_others(training, rows))


def _outlier_factors(training: Space, neighbors: Array, distances: Array) -> Array:
    """Each row's distance to its training neighbours, over theirs to their own."""
    rows, places = np.unique(neighbors.ravel(), return_inverse=True)
    theirs = _nearest_others(training, rows)[1].mean(axis=1)[places.reshape(neighbors.shape)]
    own = distances.mean(axis=1)
    total = own + theirs.mean(axis=1)  # This has the ratio's order, and allows for copies.
    return np.divide(own, total, out=np.full(len(own), 0.5), where=total > 0)


def _nearest_others(training: Space, rows: Array) -> tuple[Array, Array]:
    neighbors, distances = training.search(training.matrix[rows], _NEIGHBORS + 1)
    return neighbors[:, 1:], distances[:, 1:]
