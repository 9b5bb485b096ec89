"""Distances that the caller has computed: a full matrix, or a sparse graph of neighbours."""

import numpy as np
from scipy import sparse

from steermap.neighbors.copies import hash_rows
from steermap.neighbors.graph import NeighborGraph, stored_lists
from steermap.neighbors.space import Space
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, Matrix

_TABULATED_ROWS = 4000
_ROUNDING = 1e-4  # Of the largest distance: about a thousand times the precision of float32.


class PrecomputedSpace(Space):
    """Its rows are distances already, and so are those of new points."""

    def __init__(self, matrix: Matrix, n_rows: int) -> None:
        super().__init__(matrix, "precomputed")
        self.n_rows = n_rows
        self.has_all_pairs = not sparse.issparse(matrix)

    @classmethod
    def of(cls, matrix: Matrix) -> "PrecomputedSpace":
        n_rows, n_columns = matrix.shape
        if n_rows != n_columns:
            raise ValueError(f"precomputed distances must be square; got {n_rows} × {n_columns}")
        matrix = _non_negative(matrix)
        if sparse.issparse(matrix):
            space = cls(matrix, n_rows)
            space.given_graph = NeighborGraph.from_sparse(matrix)
            return space
        if np.median(matrix.diagonal()) > np.median(matrix[:: max(1, n_rows // 100)]):
            raise ValueError(
                "the precomputed matrix is large on its diagonal, so it holds similarities; "
                "pass distances, such as 1 - similarity"
            )
        return cls(matrix, n_rows)

    @classmethod
    def of_size(cls, n_rows: int) -> "PrecomputedSpace":
        """Enough to place new points, which bring their own distances."""
        return cls(np.empty((0, n_rows)), n_rows)

    def distances_from(self, queries: Matrix) -> Array:
        if sparse.issparse(queries):
            raise ValueError(
                "this needs the distances of all pairs, and a sparse precomputed matrix has only "
                "those of neighbours. Pass the features as X and the graph as graph=."
            )
        return np.array(_non_negative(queries), np.float64)

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        if not sparse.issparse(queries):
            return super().search(queries, k)
        queries = _non_negative(queries)
        if np.diff(queries.indptr).min() == 0:
            raise ValueError("every row of a sparse precomputed matrix needs a stored distance")
        k = min(k, self.n_rows)
        indices, distances = stored_lists(queries)
        gaps = [(0, 0), (0, max(0, k - indices.shape[1]))]
        indices = np.pad(np.maximum(indices, 0), gaps).astype(np.int32)
        distances = np.pad(distances, gaps, constant_values=np.inf)
        best = np.lexsort((indices, distances))[:, :k]
        return np.take_along_axis(indices, best, 1), np.take_along_axis(distances, best, 1)

    def subset(self, rows: Array) -> Space:
        return PrecomputedSpace.of(self.matrix[rows][:, rows])

    def equal_rows(self, queries: Matrix | None = None) -> Array:
        if queries is not None:
            indices, distances = self.search(queries, 1)
            return np.where(distances[:, 0] == 0, indices[:, 0], -1)
        own = np.arange(self.n_rows)
        if self.has_all_pairs:
            is_equal = self.matrix == 0
            np.fill_diagonal(is_equal, True)
            return np.asarray(is_equal.argmax(axis=1))
        nearest = self.neighbors(1)
        return np.where(nearest.distances[:, 0] == 0, np.minimum(nearest.indices[:, 0], own), own)

    def distinct_rows(self) -> Array:
        rows = np.unique(self.equal_rows())
        # Neither the order of the others nor their copies change a row's nearest distance.
        matrix = self.matrix if self.has_all_pairs else self.neighbors(self.n_rows).distances
        keys = np.min(matrix, axis=1, where=matrix > 0, initial=np.inf), matrix.max(axis=1)
        return np.asarray(rows[np.argsort(hash_rows(np.column_stack(keys)[rows]), kind="stable")])


def tabulated(space: Space) -> Space:
    """A space that looks its distances up, where they are few enough to keep."""
    if space.n_rows > _TABULATED_ROWS or isinstance(space, PrecomputedSpace):
        return space
    blocks = run_chunks(lambda *rows: space.distances(slice(*rows)), space.n_rows, 128)
    table = PrecomputedSpace(np.vstack(blocks), space.n_rows)
    table.given_graph = space.given_graph
    return table


def _non_negative(matrix: Matrix) -> Matrix:
    """Clip rounding errors, as in `1 - U @ U.T`, to zero. Refuse other negative distances."""
    if (least := matrix.min()) >= 0:
        return matrix
    if least < -_ROUNDING * matrix.max():
        raise ValueError(f"precomputed distances must not be negative; found {least:g}")
    matrix = matrix.copy()
    values = matrix.data if sparse.issparse(matrix) else matrix
    values[values < 0] = 0
    return matrix
