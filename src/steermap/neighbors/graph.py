"""The neighbour graph: computed once, or brought from another tool, and handed to any method."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from steermap.validation.matrix import Array
from steermap.validation.parameters import check_whole


@dataclass(eq=False)
class NeighborGraph:
    """Each row's nearest other rows, as two arrays of shape (rows, neighbours).

    The constructor takes lists as other tools give them: in any order, with or without the row
    itself, and with -1 or an infinite distance for a gap. It keeps them nearest first, equal
    distances by index. A gap is then the row's own index at distance infinity.

    Parameters
    ----------
    indices : array-like of shape (n_samples, n_neighbors)
        The row numbers of each row's neighbours.
    distances : array-like of shape (n_samples, n_neighbors)
        The distance to each of them.

    Attributes
    ----------
    n_neighbors : int
        The number of neighbours of each row.

    Examples
    --------
    >>> import steermap as sm
    >>> graph = sm.NeighborGraph([[0, 1], [1, 0], [2, 1]], [[0, 1], [0, 1], [0, 2]])
    >>> graph.indices.tolist()
    [[1], [0], [1]]
    """

    indices: Array
    distances: Array

    def __post_init__(self) -> None:
        indices, distances = np.asarray(self.indices), np.asarray(self.distances, np.float64)
        _check_lists(indices, distances)
        own = np.arange(len(indices))[:, None]
        gap = (indices < 0) | (indices == own) | np.isinf(distances)
        indices, distances = np.where(gap, own, indices), np.where(gap, np.inf, distances)
        order = np.lexsort((indices, distances))[:, : max(1, (~gap).sum(axis=1).max())]
        self.indices = np.take_along_axis(indices, order, axis=1).astype(np.int32)
        self.distances = np.take_along_axis(distances, order, axis=1)

    @classmethod
    def _in_order(cls, indices: Array, distances: Array) -> "NeighborGraph":
        """Wrap lists that already keep the class's rules. They may be views of wider ones."""
        graph = cls.__new__(cls)
        graph.indices, graph.distances = np.asarray(indices, np.int32), distances
        return graph

    @classmethod
    def from_sparse(cls, distances: Any) -> "NeighborGraph":
        """Read a sparse matrix of distances, such as scanpy's.

        Parameters
        ----------
        distances : sparse matrix of shape (n_samples, n_samples)
            Each row's distances to its neighbours. Stored zeros count as edges.

        Returns
        -------
        NeighborGraph
            The same edges.

        Examples
        --------
        >>> import steermap as sm
        >>> graph = sm.neighbor_graph([[0], [1], [3]], n_neighbors=2)
        >>> sm.NeighborGraph.from_sparse(graph.to_sparse()).indices.tolist()
        [[1, 2], [0, 2], [1, 0]]
        """
        if not sparse.issparse(distances) or distances.shape[0] != distances.shape[1]:
            raise ValueError("a neighbour graph must be a square SciPy sparse matrix of distances")
        return cls(*stored_lists(sparse.csr_array(distances)))

    @property
    def n_neighbors(self) -> int:
        """The number of neighbours of each row."""
        return int(self.indices.shape[1])

    def nearest(self, n_neighbors: int) -> "NeighborGraph":
        """Return the graph of each row's first neighbours.

        Parameters
        ----------
        n_neighbors : int
            How many to keep. A graph that has no more is returned as it is.

        Returns
        -------
        NeighborGraph
            The narrower graph.

        Examples
        --------
        >>> import steermap as sm
        >>> graph = sm.neighbor_graph([[0], [1], [3]], n_neighbors=2)
        >>> graph.nearest(1).indices.tolist()
        [[1], [0], [1]]
        """
        if check_whole("n_neighbors", n_neighbors) >= self.n_neighbors:
            return self
        return self._in_order(self.indices[:, :n_neighbors], self.distances[:, :n_neighbors])

    def to_sparse(self) -> Any:
        """Return the distances as a sparse matrix.

        Returns
        -------
        scipy.sparse.csr_array of shape (n_samples, n_samples)
            A distance of zero is a stored zero.

        Examples
        --------
        >>> import steermap as sm
        >>> graph = sm.neighbor_graph([[0], [1], [3]], n_neighbors=2)
        >>> graph.to_sparse().toarray()[0].tolist()
        [0.0, 1.0, 3.0]
        """
        edge = np.isfinite(self.distances)
        starts = np.r_[0, np.cumsum(edge.sum(axis=1))]
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        shape = (len(edge), len(edge))
        return sparse.csr_array((self.distances[edge], self.indices[edge], starts), shape=shape)


def stored_lists(matrix: Any) -> tuple[Array, Array]:
    """The columns and values of a CSR array's rows, padded with -1 and infinity."""
    lengths = np.diff(matrix.indptr)
    stored = np.arange(max(1, lengths.max())) < lengths[:, None]
    indices, distances = np.full(stored.shape, -1), np.full(stored.shape, np.inf)
    indices[stored], distances[stored] = matrix.indices, matrix.data
    return indices, distances


def _check_lists(indices: Array, distances: Array) -> None:
    if indices.ndim != 2 or indices.shape != distances.shape or indices.size == 0:
        raise ValueError(
            "indices and distances must both have the shape (rows, neighbours); "
            f"got {indices.shape} and {distances.shape}"
        )
    if indices.dtype.kind not in "iu" or indices.max() >= len(indices):
        raise ValueError(f"indices must be whole numbers below the row count, {len(indices)}")
    others = (indices >= 0) & (indices != np.arange(len(indices))[:, None])
    if not np.all(distances[others] >= 0):
        raise ValueError("the distances of a neighbour graph must not be negative or NaN")
