"""Find the few values that lie far from all others, such as a code for a missing value.

One such value would set the scale, the start and the widest bandwidths of a map. The remedy is to
narrow the empty gap before it. That keeps the order of each column's values, and every distance
between the other rows.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist

from steermap.runtime.threads import even_chunk, run_chunks
from steermap.validation.matrix import Array, Matrix, to_dense

# In typical distances between rows: a gap that is too wide, and the width that it is given.
MAX_GAP, NARROWED_GAP = 10, 3
_MAX_EXTREME_SHARE = 0.1  # More rows beyond a gap are a group, and its distance is information.
_SAMPLED_ROWS = 64
_TYPICAL_PERCENTILE = 40  # Below the median, which two equal groups would put between them.


@dataclass(frozen=True)
class ExtremeCell:
    """The most extreme cell of a matrix, and how many rows have such a cell."""

    row: int
    column: int
    value: float
    n_rows: int

    def describe(self, place: str | None = None) -> str:
        place = place or f"row {self.row}, column {self.column}"
        others = f" In all, {self.n_rows:,} rows have such values." if self.n_rows > 1 else ""
        return (
            f"the value {self.value:g} in {place} lies far from all others.{others} If it "
            "stands for a missing value, replace it. The map treats it as less extreme, so that "
            "the other rows keep their layout."
        )


class ExtremeValueWarning(UserWarning):
    @classmethod
    def about(cls, cell: ExtremeCell) -> "ExtremeValueWarning":
        return cls(_describe.get()(cell))


Describe = Callable[[ExtremeCell], str]
_describe: ContextVar[Describe] = ContextVar("steermap_describe", default=ExtremeCell.describe)


@contextmanager
def describing_cells(describe: Describe) -> Iterator[None]:
    """Let a caller who knows the names of the rows and columns word the block's warnings."""
    token = _describe.set(describe)
    try:
        yield
    finally:
        _describe.reset(token)


def sampled_rows(n_rows: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, _SAMPLED_ROWS), False))


def typical(distances: Array) -> float:
    """Return a middling distance between different rows, or 0 if there is none."""
    positive = distances[(distances > 0) & (distances < np.inf)]
    return float(np.percentile(positive, _TYPICAL_PERCENTILE)) if len(positive) else 0.0


def typical_distance(matrix: Matrix) -> float:
    """Return a middling Euclidean distance between the rows of a sample."""
    sample = matrix[sampled_rows(matrix.shape[0])]
    if sparse.issparse(sample):
        sample = sample[:, np.unique(sample.indices)]
    sample = to_dense(sample, np.float64) / 2  # Halves, whose differences cannot overflow.
    if not (unit := typical(np.abs(np.diff(sample, axis=0)).max(axis=1, initial=0))):
        return 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        return 2 * unit * typical(pdist(sample / unit))


def half_spans(matrix: Matrix) -> Array:
    """Half the range of each column. The whole range could overflow."""

    def work(start: int, stop: int) -> list[Array]:
        block = matrix[start:stop]
        return [to_dense(end(axis=0)).ravel() for end in (block.min, block.max)]

    ends = np.array(run_chunks(work, matrix.shape[0], even_chunk(matrix.shape[0], 8192)))
    return np.asarray(ends[:, 1].max(axis=0) / 2 - ends[:, 0].min(axis=0) / 2)


def narrow_gaps(matrix: Matrix, gap: float = NARROWED_GAP) -> tuple[Matrix, ExtremeCell | None]:
    """Return the matrix with its wide gaps narrowed, and its most extreme cell if it had one."""
    scale = typical_distance(matrix)
    wide = np.flatnonzero(half_spans(matrix) > np.float64(MAX_GAP * scale / 2))
    if not (scale and len(wide)):
        return matrix, None
    columns = matrix.tocsc() if sparse.issparse(matrix) else matrix
    tails = [
        (column, tail)
        for column in wide
        for tail in _tails(to_dense(columns[:, [column]], np.float64).ravel(), MAX_GAP * scale)
    ]
    if not tails:
        return matrix, None
    rows = np.concatenate([tail.rows for _, tail in tails])
    # A row that is extreme in every column must not stay far away by the sum of its gaps.
    width = gap * scale / np.sqrt(np.bincount(rows).max())
    narrowed = matrix.copy()
    for column, tail in tails:
        steps = np.diff(tail.values, prepend=tail.edge)
        steps = np.where(np.abs(steps) > MAX_GAP * scale, np.sign(steps) * width, steps)
        narrowed[tail.rows, np.full(len(steps), column)] = tail.edge + np.cumsum(steps)
    column, tail = max(tails, key=lambda pair: abs(pair[1].values[-1] - pair[1].edge))
    cell = ExtremeCell(int(tail.rows[-1]), int(column), tail.values[-1], len(np.unique(rows)))
    return narrowed, cell


@dataclass(frozen=True)
class _Tail:
    """The rows beyond a gap and their values, outwards, and the last value before the gap."""

    rows: Array
    values: Array
    edge: float


def _tails(column: Array, max_gap: float) -> list[_Tail]:
    order, tails = np.argsort(column, kind="stable"), []
    n_outer = int(_MAX_EXTREME_SHARE * len(column)) + 1
    for outwards in order[-n_outer:], order[:n_outer][::-1]:
        values = column[outwards]
        if len(gaps := np.flatnonzero(np.abs(np.diff(values / 2)) > max_gap / 2)):
            tails.append(_Tail(outwards[gaps[0] + 1 :], values[gaps[0] + 1 :], values[gaps[0]]))
    return tails


def cap_distances(distances: Array) -> tuple[Array, ExtremeCell | None]:
    """Do the same for a full matrix of distances, where a few rows are far from nearly all."""
    rows = sampled_rows(len(distances))
    limit = MAX_GAP * typical(distances[np.ix_(rows, rows)])
    if not limit or distances.max() <= MAX_GAP * limit:
        return distances, None
    is_far = distances > MAX_GAP * limit
    if is_far.mean() > 2 * _MAX_EXTREME_SHARE:
        return distances, None
    row = int(is_far.sum(axis=1).argmax())
    column = int(distances[row].argmax())
    cell = ExtremeCell(row, column, float(distances[row, column]), 1)
    return np.where(is_far, distances[~is_far].max(), distances), cell
