"""Learn how far each batch lies from the others, and only as far as the rows show it.

First each batch gets one rigid shift, which cannot merge its groups. Then it gets local shifts,
in the soft clusters that it shares with the other batches. docs/batches.md gives the reasons.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri

from steermap.validation.matrix import Array

_ROWS_PER_CLUSTER, _MAX_CLUSTERS = 30, 100
_SHARPNESS = 3.0  # A row's weight falls by e³ over the mean squared distance to a centre.
_RIGID_ROUNDS = 6
LOCAL_ROUNDS = 3
_LEVEL = 0.001  # The chance that a test shifts a batch that differs by chance alone.
_SHARED = (0.4, 0.7)  # Between these, local shifts go from none to full.
_TINY = 1e-12


@dataclass(frozen=True)
class SoftClusters:
    """Overlapping clusters. A row's weights are the softmax of `row @ slopes + intercepts`."""

    slopes: Array
    intercepts: Array

    @classmethod
    def around(cls, centres: Array, X: Array) -> Self:
        spread = _squared_distances(X, centres).min(axis=1).mean()
        sharpness = np.float32(_SHARPNESS / max(spread, 1e-4))
        return cls(2 * sharpness * centres.T, -sharpness * _squares(centres))

    def weights(self, X: Array) -> Array:
        logits = X @ self.slopes + self.intercepts
        logits -= logits.max(axis=1, keepdims=True)
        # The floor keeps clear of subnormal numbers, which are slow.
        return _normalized(np.exp(logits.clip(-30, None, out=logits), out=logits))


@dataclass(frozen=True)
class Pool:
    """What a set of rows puts in each soft cluster: its weight, and its weighted sums."""

    mass: Array
    sums: Array
    squares: Array  # Of the rows' lengths.
    overlap: Array  # Of the weights.

    @classmethod
    def of(cls, X: Array, weights: Array) -> Self:
        parts = weights.sum(axis=0), weights.T @ X, _squares(X) @ weights, _squares(weights.T)
        return cls(*(part.astype(np.float64) for part in parts))

    def __add__(self, other: "Pool") -> "Pool":
        return Pool(*(vars(self)[name] + part for name, part in vars(other).items()))

    @property
    def means(self) -> Array:
        return self.sums / self.mass[:, None]

    @property
    def shares(self) -> Array:
        return self.mass / self.mass.sum()

    @property
    def variances(self) -> Array:
        return np.maximum(self.squares / self.mass - _squares(self.means), _TINY)


@dataclass(frozen=True)
class Shifts:
    """What to subtract from one batch: a vector, and then in each round one for each cluster."""

    rigid: Array
    local: Array

    def apply(self, X: Array, clusters: SoftClusters) -> Array:
        """The total shift of each row."""
        total = np.tile(self.rigid, (len(X), 1))
        for offsets in self.local:
            if offsets.any():
                total += clusters.weights(X - total) @ offsets
        return total


def learn_together(
    batches: list[Array], rng: np.random.Generator
) -> tuple[list[Shifts], SoftClusters, Pool]:
    """Each batch's shifts towards the rest, and the clusters and the pool of the shifted rows."""
    X = np.vstack(batches)
    n_clusters = int(np.clip(len(X) // _ROWS_PER_CLUSTER, 1, _MAX_CLUSTERS))
    seeds = rng.choice(len(X), n_clusters, replace=False)
    rigid = np.array([rows.mean(axis=0) for rows in batches])
    centres = np.vstack([rows - rows.mean(axis=0) for rows in batches])[seeds]
    for _ in range(_RIGID_ROUNDS):
        moved = [rows - shift for rows, shift in zip(batches, rigid, strict=True)]
        centres = _k_means(X := np.vstack(moved), centres, 1)
        rigid += _rigid_steps(moved, SoftClusters.around(centres, X), None)
    rigid = _significant(batches, rigid)
    X = np.vstack([rows - shift for rows, shift in zip(batches, rigid, strict=True)])
    clusters = SoftClusters.around(_k_means(X, X[seeds], 5), X)
    shifts, pool = _with_local_shifts(batches, rigid, clusters, None)
    return shifts, clusters, pool


def learn_against(rows: Array, clusters: SoftClusters, reference: Pool) -> Shifts:
    """The shifts that bring one new batch to a reference that stays where it is."""
    rigid = rows.mean(axis=0, keepdims=True)
    for _ in range(_RIGID_ROUNDS):
        rigid += _rigid_steps([rows - rigid], clusters, reference)
    return _with_local_shifts([rows], _significant([rows], rigid), clusters, reference)[0][0]


def _rigid_steps(batches: list[Array], clusters: SoftClusters, reference: Pool | None) -> Array:
    weights = [clusters.weights(rows) for rows in batches]
    for _ in range(3):
        masses = [each.sum(axis=0) for each in weights]
        total = reference.mass if reference else np.sum(masses, axis=0)
        for each, mass in zip(weights, masses, strict=True):
            each *= ((total / total.sum() * len(each) + 1) / (mass + 1)).astype(np.float32)
            _normalized(each)
    pools = list(map(Pool.of, batches, weights))
    target = reference or sum(pools[1:], pools[0])
    steps = np.array([_robust_centre(own.means - target.means, own.mass) for own in pools])
    return steps.astype(np.float32)


def _robust_centre(offsets: Array, mass: Array) -> Array:
    """The weighted geometric median, by Weiszfeld's iteration."""
    centre = np.average(offsets, axis=0, weights=mass)
    for _ in range(10):
        pull = mass / np.sqrt(_squares(offsets - centre) + _TINY)
        centre = pull @ offsets / pull.sum()
    return centre


def _significant(batches: list[Array], rigid: Array) -> Array:
    noise = np.array(
        [rows.var(axis=0).sum() / len(rows) if len(rows) > 1 else np.inf for rows in batches]
    )
    return rigid * (_squares(rigid) > 3 * noise)[:, None]


def _with_local_shifts(
    batches: list[Array], rigid: Array, clusters: SoftClusters, reference: Pool | None
) -> tuple[list[Shifts], Pool]:
    moved = [rows - shift for rows, shift in zip(batches, rigid, strict=True)]
    local = np.zeros((len(batches), LOCAL_ROUNDS, *clusters.slopes.T.shape), np.float32)
    for step in range(LOCAL_ROUNDS + 1):
        weights = [clusters.weights(rows) for rows in moved]
        pools = list(map(Pool.of, moved, weights))
        target = reference or sum(pools[1:], pools[0])
        if step == LOCAL_ROUNDS:
            break
        for batch, own in enumerate(pools):
            offsets = own.means - target.means
            noise = target.variances * own.overlap / own.mass**2
            ratio = _squares(offsets) / (noise + _TINY)
            if ratio @ own.shares > chdtri(20, _LEVEL) / 20:
                local[batch, step] = (
                    offsets
                    * (np.maximum(1 - 1 / (ratio + _TINY), 0) * own.mass / (own.mass + 1))[:, None]
                )
                moved[batch] -= weights[batch] @ local[batch, step]
    return list(map(Shifts, rigid, local)), target


def _k_means(X: Array, centres: Array, n_steps: int) -> Array:
    for _ in range(n_steps):
        nearest = _squared_distances(X, centres).argmin(axis=1)
        members = (nearest == np.arange(len(centres))[:, None]).astype(np.float32)
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes > 0, members @ X / np.maximum(sizes, 1), centres)
    return centres


def _squared_distances(X: Array, centres: Array) -> Array:
    return _squares(X)[:, None] + (X @ (-2 * centres.T) + _squares(centres))


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def _normalized(weights: Array) -> Array:
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
