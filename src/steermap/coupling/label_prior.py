"""A prior on edges from the labels: it weakens those between rows whose labels differ."""

from dataclasses import dataclass
from operator import imul
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from steermap.coupling.affinities import Complete
from steermap.coupling.evidence import ClassMixing, as_evidence, known_neighbors
from steermap.neighbors.space import Space, rows_per_block
from steermap.neighbors.votes import prediction_score
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Measurements, Target

_WIDTH = 0.5  # Two numbers differ once they are more than this many standard deviations apart.
_MIN_WEIGHT = 1e-3  # At full strength, a row among other classes must still have somewhere to be.
_LEVELS = 255  # Penalties are rounded to a byte, as a large graph stores one for every edge.
_ROWS_AT_ONCE = 2048
_TABULATED_CLASSES = 300


class Column(Protocol):
    """One column of y, with each row's nearest rows that have a value in it."""

    @property
    def target(self) -> Target: ...

    @property
    def neighbors(self) -> Array: ...

    @property
    def has_evidence(self) -> bool: ...

    def penalty(self, rows: Array, others: Array) -> Array:
        """For each pair, from 0 to 1: how much the labels differ, times the evidence for them."""


class ClassColumn:
    def __init__(self, target: Labels, neighbors: Array) -> None:
        self.target, self.neighbors = target, neighbors
        self._mixing = ClassMixing.of(target, neighbors)
        touching = sparse.triu(self._mixing.links, 1)
        evidence = self._mixing.evidence(touching.row, touching.col)
        # Classes that no near neighbour joins are as distinct as can be.
        self.has_evidence = bool(evidence.any() if len(evidence) else len(target.classes) > 1)
        self._table = None
        if (count := len(target.classes)) <= _TABULATED_CLASSES:  # A look-up is much faster.
            own, other = np.indices((count + 1, count + 1)).reshape(2, -1) + UNLABELLED
            self._table = self._between(own, other)

    def penalty(self, rows: Array, others: Array) -> Array:
        own, other = self.target.codes.take(rows), self.target.codes.take(others)
        if self._table is None:
            return self._between(own, other)
        return self._table.take((own + 1) * (len(self.target.classes) + 1) + other + 1)

    def _between(self, own: Array, other: Array) -> Array:
        differ = np.flatnonzero((own != other) & (np.minimum(own, other) != UNLABELLED))
        penalties = np.zeros(len(own), np.float32)
        penalties[differ] = self._mixing.evidence(own[differ], other[differ])
        return penalties


class NumberColumn:
    def __init__(self, target: Measurements, neighbors: Array) -> None:
        self.target, self.neighbors = target, neighbors
        self._values = (target.standardized() / _WIDTH).astype(np.float32)
        known = np.flatnonzero(target.known)
        r_squared = prediction_score(target, known, neighbors[known])
        # On shuffled values, the R² of ten neighbours is -0.1 with about this standard error.
        self._evidence = np.float32(as_evidence(r_squared, 0.8 / np.sqrt(len(known))))
        self.has_evidence = bool(self._evidence > 0 and np.ptp(self._values[known]) > 0)

    def penalty(self, rows: Array, others: Array) -> Array:
        gaps = np.nan_to_num(self._values[rows] - self._values[others])
        return -self._evidence * np.expm1(-(gaps**2) / 2)


def supported_columns(space: Space, targets: list[Target], searched: int) -> tuple[Column, ...]:
    """The columns of y that the data's neighbourhoods bear out at all."""

    def column(target: Target) -> Column:
        neighbors = known_neighbors(space, target, searched)
        if isinstance(target, Labels):
            return ClassColumn(target, neighbors)
        return NumberColumn(target, neighbors)

    return tuple(each for each in map(column, targets) if each.has_evidence)


@dataclass(frozen=True)
class LabelPrior:
    """π = Π (1 - strength·penalty) over the columns, and P' ∝ πᵢⱼ·Pᵢⱼ·√(rᵢ·rⱼ).

    rᵢ = Σⱼ Pᵢⱼ / Σⱼ πᵢⱼ·Pᵢⱼ gives a row back the weight that it lost, so that a row among other
    classes is not cast out of the map.
    """

    columns: tuple[Column, ...]
    strength: float

    def penalties(self, starts: Array, others: Array, names: Array) -> Array:
        """Each column's penalty on each edge of a CSR graph whose row i is row `names[i]`."""
        penalties = np.empty((len(self.columns), starts[-1]), np.uint8)

        def work(start: int, stop: int) -> None:
            span = slice(starts[start], starts[stop])
            ends = np.repeat(names[start:stop], np.diff(starts[start : stop + 1]))
            penalties[:, span] = self._levels(ends, names.take(others[span]))

        run_chunks(work, len(names), _ROWS_AT_ONCE)
        return penalties

    def on_edges(self, starts: Array, others: Array, p: Array, penalties: Array) -> Array:
        """The values of P' for those of a CSR matrix P whose rows sum to 1 on average."""
        n_rows, graph = len(starts) - 1, (starts, others, p)
        values, roots = np.zeros(len(p), np.float32), np.empty(n_rows, np.float32)
        slope, chunk = np.float32(self.strength / _LEVELS), 4 * _ROWS_AT_ONCE
        run_chunks(lambda *at: _weigh(graph, penalties, slope, values, roots, *at), n_rows, chunk)
        total = sum(run_chunks(lambda *at: _restore(graph, values, roots, *at), n_rows, chunk))
        factor = np.float32(n_rows / total)
        run_chunks(lambda *at: imul(values[slice(*at)], factor), len(values), 1 << 20)
        return values

    def _levels(self, rows: Array, others: Array) -> list[Array]:
        return [np.rint(_LEVELS * column.penalty(rows, others)) for column in self.columns]

    def on_all_pairs(self, complete: Complete, n_rows: int) -> Complete:
        """The same for a P on all pairs."""
        every = np.arange(n_rows)

        def weighted(rows: Array) -> Array:
            pairs = np.repeat(rows, n_rows), np.tile(every, len(rows))
            factors = 1 - self.strength / _LEVELS * np.array(self._levels(*pairs))
            weights = np.maximum(factors.prod(axis=0), _MIN_WEIGHT)
            return complete.log_rows(rows) + np.log(weights).reshape(len(rows), n_rows)

        def log_sums(log_rows: Any) -> Array:
            def work(start: int, stop: int) -> Array:
                return logsumexp(log_rows(every[start:stop]), axis=1)

            return np.concatenate(run_chunks(work, n_rows, rows_per_block(4 * n_rows)))

        log_roots = (log_sums(complete.log_rows) - log_sums(weighted)) / 2

        def restored(rows: Array) -> Array:
            return weighted(rows) + log_roots[rows, None] + log_roots

        log_excess = logsumexp(log_sums(restored)) - np.log(n_rows)
        return Complete(lambda rows: restored(rows) - log_excess, complete.sigma)


@compiled
def _weigh(
    graph: Any, penalties: Array, slope: Any, values: Array, roots: Array, start: int, stop: int
) -> None:
    starts, _, p = graph
    first, last = starts[start], starts[stop]
    weights, plain = values[first:last], p[first:last]
    for at in range(len(weights)):
        weights[at] = 1
    for column in range(len(penalties)):
        levels = penalties[column][first:last]
        for at in range(len(weights)):
            weights[at] *= np.float32(1) - slope * np.float32(levels[at])
    for at in range(len(weights)):
        weights[at] = plain[at] * max(weights[at], np.float32(_MIN_WEIGHT))
    for row in range(start, stop):
        before = after = np.float32(1e-30)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            before, after = before + p[at], after + values[at]
        roots[row] = np.sqrt(before / after)


@compiled
def _restore(graph: Any, values: Array, roots: Array, start: int, stop: int) -> float:
    (starts, others, _), total = graph, 0.0
    for row in range(start, stop):
        own, sum_ = roots[row], np.float32(0)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            values[at] *= own * roots[np.uint32(others[at])]
            sum_ += values[at]
        total += float(sum_)
    return total
