"""Choose the space for a matrix and a metric, and search it."""

from typing import Any

from scipy import sparse

from steermap.neighbors.bits import BitSpace
from steermap.neighbors.dense import DenseSpace
from steermap.neighbors.general import GeneralSpace
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.manhattan import ManhattanSpace
from steermap.neighbors.metrics import MetricWithParameters, minkowski, standard_name
from steermap.neighbors.precomputed import PrecomputedSpace
from steermap.neighbors.space import Metric, Space
from steermap.neighbors.sparse import SparseSpace
from steermap.neighbors.transformed import TransformedSpace, simpler_form
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Matrix, as_matrix
from steermap.validation.parameters import check_whole, lowered

COMPILED_ROWS = 2000  # Up to here, SciPy compares all pairs in less time than compiling takes.
_COMPILED_SPACES: dict[Metric, type[Space]] = {
    "manhattan": ManhattanSpace,
    **dict.fromkeys(["hamming", "matching", "jaccard"], BitSpace),
}


def make_space(matrix: Matrix, metric: Metric = "euclidean", graph: Any = None) -> Space:
    if not (callable(metric) or isinstance(metric, MetricWithParameters)):
        metric = minkowski(2) if (name := standard_name(metric)) == "minkowski" else name
    space: Space
    if metric == "precomputed":
        space = PrecomputedSpace.of(matrix)
    elif form := simpler_form(metric, matrix.shape[1]):
        transform, simpler = form
        space = TransformedSpace(matrix, metric, transform, make_space(transform(matrix), simpler))
    elif sparse.issparse(matrix) and metric in ("euclidean", "cosine", "jaccard"):
        space = SparseSpace(matrix, metric)
    elif not sparse.issparse(matrix) and metric in ("euclidean", "cosine", "correlation"):
        space = DenseSpace(matrix, metric)
    elif not (sparse.issparse(matrix) or callable(metric)) and len(matrix) > COMPILED_ROWS:
        space = _COMPILED_SPACES.get(metric, GeneralSpace)(matrix, metric)
    else:
        space = GeneralSpace(matrix, metric)
    if graph is not None:
        space.given_graph = _as_graph(graph, space.n_rows)
    return space


def _as_graph(graph: Any, n_rows: int) -> NeighborGraph:
    if not isinstance(graph, NeighborGraph):
        graph = NeighborGraph.from_sparse(graph)
    if len(graph.indices) != n_rows:
        raise ValueError(f"the graph has {len(graph.indices)} rows, but the data has {n_rows}")
    return graph


def neighbor_graph(
    X: Any, n_neighbors: int = 90, *, metric: Metric = "euclidean", n_jobs: int | None = None
) -> NeighborGraph:
    """Find each row's nearest other rows, to pass to any number of methods as `graph=`.

    The search is exact for small data. For large data it is widened until it finds 95% to 98% of
    a sample's true neighbours.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data.
    n_neighbors : int, default=90
        The number of neighbours of each row. The default is enough for a perplexity of 30.
    metric : str or callable, default="euclidean"
        The distance: "euclidean", "cosine", "precomputed", another name that scikit-learn or
        umap-learn knows, or a function of two rows.
    n_jobs : int, optional
        The number of threads. None and -1 use every core. The result doesn't depend on it.

    Returns
    -------
    NeighborGraph
        The neighbours and their distances, nearest first.

    Examples
    --------
    >>> import steermap as sm
    >>> sm.neighbor_graph([[0], [1], [3], [7]], n_neighbors=2).indices.tolist()
    [[1, 2], [0, 2], [1, 0], [2, 1]]
    """
    matrix = as_matrix(X, metric=metric)
    if (n_rows := matrix.shape[0]) < 2:
        raise ValueError("a neighbour graph needs at least 2 rows; got 1")
    k = lowered("n_neighbors", check_whole("n_neighbors", n_neighbors), n_rows - 1, n_rows)
    with using_threads(n_jobs):
        return make_space(matrix, metric).neighbors(k)
