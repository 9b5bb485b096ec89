"""The random graphs behind a coupling: their probabilities, draws from them, and what they miss."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.utils import check_array

from steermap.coupling.affinities import LOG_ZERO
from steermap.coupling.kernels import KERNELS, KernelName
from steermap.coupling.priors import Prior, PriorName
from steermap.runtime.memory import require_memory
from steermap.validation.matrix import Array, group_means
from steermap.validation.parameters import Seed, as_generator, check_choice, check_positive


def edge_probabilities(
    X: Any, prior: PriorName = "D", *, kernel: KernelName = "gaussian", bandwidth: float = 1.0
) -> Array:
    """Return the posterior probability of each directed edge between the points.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points: data, or a map.
    prior : {"B", "D", "E"}, default="D"
        The prior on graphs. Under "B" the edges are independent, and an edge has probability
        K / (1 + K). Under "D" each point has one edge, with K over its row's sum. Under "E" the
        graph has as many edges as points, with K over the sum of all pairs.
    kernel : {"gaussian", "student"}, default="gaussian"
        K as a function of d, the distance over the bandwidth: exp(-d²), or 1 / (1 + d²).
    bandwidth : float, default=1.0
        The unit of distance.

    Returns
    -------
    ndarray of shape (n_samples, n_samples)
        The probabilities, with zeros on the diagonal.

    References
    ----------
    Van Assel, Espinasse, Chiquet and Picard (2022). A probabilistic graph coupling view of
    dimension reduction. NeurIPS.

    Examples
    --------
    >>> from steermap.coupling import edge_probabilities
    >>> edge_probabilities([[0], [1], [2]], kernel="student")[0].round(2).tolist()
    [0.0, 0.71, 0.29]
    """
    points = check_array(X, dtype=np.float64, ensure_min_samples=2, input_name="X")
    job = f"the edge probabilities of {len(points):,} rows"
    require_memory(40 * len(points) ** 2, job, "Take a sample of the rows.")
    log_k = _log_kernel(cdist(points, points, "sqeuclidean"), kernel, bandwidth)
    np.fill_diagonal(log_k, LOG_ZERO)
    return np.exp(Prior.named("prior", prior).log_probabilities(log_k))


def draw_graph(
    X: Any,
    prior: PriorName = "D",
    *,
    kernel: KernelName = "gaussian",
    bandwidth: float = 1.0,
    random_state: Seed = 0,
) -> Any:
    """Draw one directed graph from the posterior that `edge_probabilities` gives.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points: data, or a map.
    prior : {"B", "D", "E"}, default="D"
        The prior on graphs. Under "B" the edges are independent, and an edge has probability
        K / (1 + K). Under "D" each point has one edge, with K over its row's sum. Under "E" the
        graph has as many edges as points, with K over the sum of all pairs.
    kernel : {"gaussian", "student"}, default="gaussian"
        K as a function of d, the distance over the bandwidth: exp(-d²), or 1 / (1 + d²).
    bandwidth : float, default=1.0
        The unit of distance.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the draw.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_samples, n_samples)
        The number of edges from each point to each other.

    Examples
    --------
    >>> from steermap.coupling import draw_graph
    >>> draw_graph([[0], [1], [9], [10]]).indices.tolist()
    [1, 0, 3, 2]
    """
    p = edge_probabilities(X, prior, kernel=kernel, bandwidth=bandwidth)
    rng = as_generator(random_state)
    match Prior(prior):
        case Prior.BINARY:
            sources, targets = np.nonzero(rng.random(p.shape) < p)
        case Prior.DEGREE:
            sources, targets = np.arange(len(p)), draw_in_rows(np.cumsum(p, axis=1), rng)
        case Prior.EDGES:
            sources, targets = np.divmod(rng.choice(p.size, len(p), p=p.ravel()), len(p))
    return sparse.csr_array((np.ones(len(sources), np.int64), (sources, targets)), shape=p.shape)


def draw_in_rows(cumulative: Array, rng: np.random.Generator) -> Array:
    """One column for each row of cumulative weights."""
    return np.argmax(cumulative > rng.random((len(cumulative), 1)) * cumulative[:, -1:], axis=1)


def split_components(X: Any, graph: Any) -> tuple[Array, Array]:
    """Split the points into the means of a graph's connected components, and the rest.

    Only the rest enters `log_likelihood`, which is why neighbour embeddings say nothing about
    where clusters lie.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points: data, or a map.
    graph : array-like or sparse matrix of shape (n_samples, n_samples)
        The number of edges from each point to each other, as `draw_graph` returns it.

    Returns
    -------
    means : ndarray of shape (n_samples, n_features)
        The mean of each point's component.
    rest : ndarray of shape (n_samples, n_features)
        `X - means`.

    Examples
    --------
    >>> from steermap.coupling import draw_graph, split_components
    >>> X = [[0], [1], [9], [10]]
    >>> split_components(X, draw_graph(X))[0].ravel().tolist()
    [0.5, 0.5, 9.5, 9.5]
    """
    points, edges = _points_and_edges(X, graph)
    n_components, membership = connected_components(edges, directed=False)
    means = group_means(points, membership, n_components)[membership]
    return means, points - means


def log_likelihood(
    X: Any, graph: Any, *, kernel: KernelName = "gaussian", bandwidth: float = 1.0
) -> float:
    """Return how well a graph W explains the points: Σ Wᵢⱼ ln K(xᵢ - xⱼ), up to a constant.

    Under the Gaussian kernel this is -tr(XᵀLX), with L the Laplacian of W + Wᵀ.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points: data, or a map.
    graph : array-like or sparse matrix of shape (n_samples, n_samples)
        The number of edges from each point to each other, as `draw_graph` returns it.
    kernel : {"gaussian", "student"}, default="gaussian"
        K as a function of d, the distance over the bandwidth: exp(-d²), or 1 / (1 + d²).
    bandwidth : float, default=1.0
        The unit of distance.

    Returns
    -------
    float
        The log-likelihood.

    Examples
    --------
    >>> from steermap.coupling import log_likelihood
    >>> log_likelihood([[0], [2]], [[0, 1], [1, 0]])
    -8.0
    """
    points, edges = _points_and_edges(X, graph)
    squares = np.sum((points[edges.row] - points[edges.col]) ** 2, axis=1)
    return float(edges.data @ _log_kernel(squares, kernel, bandwidth))


def _log_kernel(squares: Array, kernel: str, bandwidth: float) -> Array:
    scaled = squares / check_positive("bandwidth", bandwidth) ** 2
    return KERNELS[check_choice("kernel", kernel, KERNELS)].log(scaled)


def _points_and_edges(X: Any, graph: Any) -> tuple[Array, Any]:
    points = check_array(X, dtype=np.float64, input_name="X")
    edges = sparse.coo_array(graph, copy=True)
    if edges.shape != (len(points), len(points)):
        raise ValueError(f"the graph has shape {edges.shape}, but the data has {len(points)} rows")
    edges.eliminate_zeros()
    return points, edges
