"""Learn how far each batch lies from the others, and only as far as the rows show it.

A batch first gets one rigid shift, which cannot merge its groups. Then it gets local shifts, in
the soft clusters that it shares with the others. docs/batches.md describes both. All rows here
are centred float32 of about unit length.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import chdtri

from steermap.preprocessing.soft_clusters import (
    TINY,
    Moments,
    SoftClusters,
    exact_product,
    squared_distances,
    squares,
)
from steermap.validation.matrix import Array

MIN_ROWS = 10  # With fewer, a batch's shift cannot be told from what its rows are.
_LEVEL = 0.001  # The chance that a test finds a shift where there is none.
# The rigid shift matches this many rows of a batch with this many of the others.
_MATCHED_ROWS, _LANDMARKS = 500, 1000
_NEAREST_SHARE = 0.03  # Two rows match if each is among this share of the other's nearest.
_RIGID_ROUNDS, _LOCAL_ROUNDS = 12, 3
_NOISE_MARGIN = 1.5  # A local gap is shrunk by this many times the variance that chance gives it.


@dataclass
class Shifts:
    """What to subtract from a batch: one vector, and then in each round one for each cluster."""

    rigid: Array
    local: list[Array] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.local or self.rigid.any())

    def of_rows(self, X: Array, clusters: SoftClusters) -> Array:
        total = np.tile(self.rigid, (len(X), 1))
        for offsets in self.local:
            total += exact_product(clusters.weights(X - total), offsets)
        return total


@dataclass(frozen=True)
class Reference:
    """What a new batch is shifted onto: a summary of the corrected rows."""

    landmarks: Array
    clusters: SoftClusters
    moments: Moments

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"clusters": vars(self.clusters), "moments": vars(self.moments)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        clusters, moments = SoftClusters(**saved["clusters"]), Moments(**saved["moments"])
        return cls(saved["landmarks"], clusters, moments)


def learn_together(
    batches: list[Array], rng: np.random.Generator
) -> tuple[list[Shifts], Reference]:
    """Each batch's shifts towards the rest. The largest come first, and the first anchors them."""
    shifts, moved = [Shifts(np.zeros_like(batches[0][0]))], [batches[0].copy()]
    for rows in batches[1:]:
        landmarks = sampled(np.vstack(moved), _LANDMARKS, rng)
        shifts.append(Shifts(_rigid_shift(rows, landmarks, rng)))
        moved.append(rows - shifts[-1].rigid)

    clusters = SoftClusters.of(X := np.vstack(moved), rng)
    dimension = _dimension(X)
    for _ in range(_LOCAL_ROUNDS if len(batches) > 1 else 0):
        weights = [clusters.weights(rows) for rows in moved]
        moments = list(map(Moments.of, moved, weights))
        total = sum(moments[1:], moments[0])
        for shift, rows, weight, own in zip(shifts, moved, weights, moments, strict=True):
            others = total - own
            if (gaps := _local_gaps(own, others, dimension, bool(shift))) is not None:
                # All batches move, so each goes only as far as their common mean.
                shift.local.append(gaps * (others.mass / total.mass).astype(np.float32)[:, None])
                rows[:] -= weight @ shift.local[-1]

    X = np.vstack(moved)
    landmarks = sampled(X, _LANDMARKS, rng)
    return shifts, Reference(landmarks, clusters, Moments.of(X, clusters.weights(X)))


def learn_against(rows: Array, reference: Reference, rng: np.random.Generator) -> Shifts:
    """The shifts that bring one new batch to a reference that stays where it is."""
    shift = Shifts(_rigid_shift(rows, reference.landmarks, rng))
    moved, dimension = rows - shift.rigid, _dimension(reference.landmarks)
    for _ in range(_LOCAL_ROUNDS):
        weights = reference.clusters.weights(moved)
        own = Moments.of(moved, weights)
        if (gaps := _local_gaps(own, reference.moments, dimension, bool(shift))) is not None:
            shift.local.append(gaps)
            moved -= weights @ gaps
    return shift


def sampled(rows: Array, most: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= most else rng.choice(rows, most, replace=False)


def _rigid_shift(rows: Array, landmarks: Array, rng: np.random.Generator) -> Array:
    """Move the rows until their mutual nearest neighbours agree. Zero, if chance explains it."""
    rows = sampled(rows, _MATCHED_ROWS, rng)
    weights = SoftClusters.of(landmarks, rng).weights(landmarks)
    noise = landmarks.var(axis=0).sum() * (1 / len(rows) + 1 / len(landmarks))
    shift, last, gain = np.zeros_like(rows[0]), np.zeros_like(rows[0]), 1.0
    for _ in range(_RIGID_ROUNDS):
        step = _common_gap(rows - shift, landmarks, weights)
        # Where batches overlap, matches show only part of the gap. So speed up while it lasts.
        gain = gain * 1.5 if step @ last > 0 else max(gain / 2, 1.0)
        shift += gain * step
        last = step
    return shift * _is_significant(shift @ shift / (noise + TINY), _dimension(landmarks))


def _common_gap(rows: Array, landmarks: Array, weights: Array) -> Array:
    """The gap between matched rows on which the landmarks' clusters agree."""
    distances = squared_distances(rows, landmarks)
    matches = (_are_nearest(distances) & _are_nearest(distances.T).T).astype(np.float32)
    counts = matches.sum(axis=0)
    mass = counts @ weights
    gaps = weights.T @ (matches.T @ rows - counts[:, None] * landmarks) / mass[:, None]
    # A group that one side lacks is matched with another group, across a wider gap than most.
    widths = squares(gaps)
    usual = np.quantile(widths, 0.5, weights=mass, method="inverted_cdf") + TINY
    return np.average(gaps, axis=0, weights=mass / (1 + widths / usual))


def _are_nearest(distances: Array) -> Array:
    rank = int(_NEAREST_SHARE * distances.shape[1])
    return distances <= np.partition(distances, rank, axis=1)[:, rank, None]


def _local_gaps(own: Moments, others: Moments, dimension: float, differs: bool) -> Array | None:
    """A batch's gap to the others in each cluster, shrunk to what the rows support.

    It is None if the batch is not known to differ, and chance explains the gaps.
    """
    gaps = own.means - others.means
    variances = (own.scatter + others.scatter) / (own.mass + others.mass)
    widths = squares(gaps) / variances + TINY
    over_noise = widths / (own.noise + others.noise)
    # A gap as wide as the cluster is between two groups, not between batches.
    trust = np.clip(2 - 2 * widths, 0, 1) * own.mass / (own.mass + 1)
    # Clusters overlap, so they count as fewer independent ones.
    n_clusters = len(gaps) * own.squared_weights.sum() / own.mass.sum()
    evidence = np.average(over_noise, weights=own.mass * trust + TINY)
    if not (differs or _is_significant(evidence, dimension * max(n_clusters, 1))):
        return None
    shrinkage = np.maximum(1 - _NOISE_MARGIN / over_noise, 0)
    return (gaps * (trust * shrinkage)[:, None]).astype(np.float32)


def _is_significant(over_noise: float, degrees_of_freedom: float) -> bool:
    return bool(over_noise > chdtri(degrees_of_freedom, _LEVEL) / degrees_of_freedom)


def _dimension(X: Array) -> float:
    """The effective number of directions that the rows vary in: the participation ratio."""
    centred = X[:: 1 + len(X) // _LANDMARKS] - X.mean(axis=0)
    products = centred @ centred.T
    return max(float(np.trace(products) ** 2 / (squares(products).sum() + TINY)), 1.0)
