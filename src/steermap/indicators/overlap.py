"""How far two spaces agree on each row's nearest neighbours."""

from typing import Any

import numpy as np

from steermap.indicators.inputs import data_space, nearest_rows
from steermap.indicators.quality import usable_k
from steermap.neighbors.space import Metric, Space, rows_per_block
from steermap.runtime.forks import fork_safe
from steermap.runtime.threads import run_chunks, using_threads
from steermap.validation.matrix import Array

# Distances are tied if they differ by no more than float32 rounding can: by these shares of the
# distance itself, and of the usual distance between two rows.
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 1e-5, 1e-6


@fork_safe
def neighbor_overlap(
    X_a: Any,
    X_b: Any,
    k: int = 30,
    *,
    metric: Metric | tuple[Metric, Metric] = "euclidean",
    n_jobs: int | None = None,
) -> Array:
    """Return, for each row, the share of its k nearest neighbours that two spaces agree on.

    It is 1 if one space is the other turned, mirrored, moved or scaled, and about k / (n - 1) if
    they are unrelated. A row that is tied with the k-th neighbour counts as a neighbour too.

    Parameters
    ----------
    X_a : array-like or sparse matrix of shape (n_samples, n_features_a)
        One embedding of the rows.
    X_b : array-like or sparse matrix of shape (n_samples, n_features_b)
        Another embedding of the same rows, in the same order.
    k : int, default=30
        The number of neighbours.
    metric : str, callable or a pair of these, default="euclidean"
        The distance in both spaces, or in each: any that `neighbor_graph` takes.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    ndarray of shape (n_samples,)
        From 0, where all of a row's neighbours changed, to 1, where none did.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> float(sm.neighbor_overlap(X, sm.PCA(4).fit_transform(X)).min())
    1.0
    """
    metrics = metric if isinstance(metric, tuple | list) else (metric, metric)
    if len(metrics) != 2:
        raise ValueError(f"metric must be one distance, or one for each space; got {metric!r}")
    with using_threads(n_jobs):
        a, b = data_space(X_a, metrics[0], None), data_space(X_b, metrics[1], None)
        check_comparable({"X_a": a, "X_b": b})
        return compute_overlap(a, b, usable_k(k, a.n_rows))


def check_comparable(spaces: dict[str, Space]) -> None:
    if len({space.n_rows for space in spaces.values()}) > 1:
        sizes = " and ".join(f"{name} has {space.n_rows:,}" for name, space in spaces.items())
        raise ValueError(f"the two spaces must hold the same rows, in the same order, but {sizes}")
    for name, space in spaces.items():
        if not space.has_all_pairs:
            raise ValueError(f"{name} holds only some distances. Give all of them, or the vectors.")


def compute_overlap(a: Space, b: Space, k: int) -> Array:
    """The neighbours found in either space are measured in both.

    So a neighbour that one approximate search missed, or a tie that it broke in another way, is
    no disagreement.
    """
    pool = np.hstack([nearest_rows(space, k).indices for space in (a, b)])
    (in_a, slack_a), (in_b, slack_b) = _measured(a, pool), _measured(b, pool)
    from_b = np.arange(2 * k) >= k

    def work(start: int, stop: int) -> Array:
        repeated = _repeats(pool[start:stop])
        chosen_a, near_a = _nearest(in_a[start:stop], slack_a, from_b, repeated)
        chosen_b, near_b = _nearest(in_b[start:stop], slack_b, ~from_b, repeated)
        # The smaller count, as a space in which all rows are tied would accept any neighbours.
        return np.minimum((chosen_a & near_b).sum(axis=1), (chosen_b & near_a).sum(axis=1)) / k

    return np.concatenate(run_chunks(work, len(pool), rows_per_block(8 * k)))


def _measured(space: Space, pool: Array) -> tuple[Array, float]:
    """Return each row's distances to its pool, and the difference that rounding could make."""
    opposite = np.roll(np.arange(space.n_rows), space.n_rows // 2)
    distances = space.pair_distances(np.column_stack([pool, opposite]))
    if space.is_angular:  # These are squares, whose rounding does not have one size.
        distances = np.sqrt(np.maximum(distances, 0))
    return distances[:, :-1], _ABSOLUTE_ROUNDING * float(np.median(distances[:, -1]))


def _repeats(pool: Array) -> Array:
    """Mark the entries that their row holds twice."""
    order = np.argsort(pool, axis=1)
    same = np.diff(np.take_along_axis(pool, order, axis=1), axis=1) == 0
    repeated = np.empty(pool.shape, bool)
    twice = np.pad(same, [(0, 0), (1, 0)]) | np.pad(same, [(0, 0), (0, 1)])
    np.put_along_axis(repeated, order, twice, axis=1)
    return repeated


def _nearest(
    distances: Array, slack: float, foreign: Array, repeated: Array
) -> tuple[Array, Array]:
    """Mark the k nearest of a pool of 2k, and all that are nearer than the k-th or tied with it.

    What only the other space found is among the k only if it is nearer beyond doubt.
    """
    k = distances.shape[1] // 2
    at_most = distances * (1 + _RELATIVE_ROUNDING) + slack
    ranked = np.where(foreign, np.where(repeated, np.inf, at_most), distances)
    order = np.lexsort((np.broadcast_to(foreign, ranked.shape), ranked))[:, :k]
    chosen = np.zeros(ranked.shape, bool)
    np.put_along_axis(chosen, order, True, axis=1)
    return chosen, distances <= np.take_along_axis(at_most, order, axis=1).max(axis=1)[:, None]
