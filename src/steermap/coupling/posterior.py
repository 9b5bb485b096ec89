"""The random graphs behind a coupling: their probabilities, draws from them, and what they miss."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.utils import check_array

from steermap.coupling.affinities import LOG_ZERO
from steermap.coupling.kernels import KERNELS
from steermap.coupling.priors import Prior
from steermap.runtime.memory import require_memory
from steermap.validation.matrix import Array, group_means
from steermap.validation.parameters import Seed, as_generator, check_choice, check_positive


def edge_probabilities(
    X: Any, prior: str = "D", *, kernel: str = "gaussian", bandwidth: float = 1.0
) -> Array:
    """The posterior probability of each directed edge, as an N × N array.

    With K = k(distance / bandwidth), it is K/(1 + K) under prior "B", K over its row's sum under
    "D", and K over the sum of all pairs under "E". The kernel is "gaussian", exp(-d²), or
    "student", 1/(1 + d²).
    """
    points = check_array(X, dtype=np.float64, ensure_min_samples=2, input_name="X")
    job = f"the edge probabilities of {len(points):,} rows"
    require_memory(40 * len(points) ** 2, job, "Take a sample of the rows.")
    log_k = _log_kernel(cdist(points, points, "sqeuclidean"), kernel, bandwidth)
    np.fill_diagonal(log_k, LOG_ZERO)
    return np.exp(Prior.named("prior", prior).log_probabilities(log_k))


def draw_graph(
    X: Any,
    prior: str = "D",
    *,
    kernel: str = "gaussian",
    bandwidth: float = 1.0,
    random_state: Seed = 0,
) -> Any:
    """One directed graph from the posterior of `edge_probabilities`, as sparse edge counts."""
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
    """X as the sum of two arrays: the means of the graph's connected components, and the rest.

    Only the rest enters `log_likelihood`, which is why neighbour embeddings say nothing about
    where clusters lie.
    """
    points, edges = _points_and_edges(X, graph)
    n_components, membership = connected_components(edges, directed=False)
    means = group_means(points, membership, n_components)[membership]
    return means, points - means


def log_likelihood(
    X: Any, graph: Any, *, kernel: str = "gaussian", bandwidth: float = 1.0
) -> float:
    """Σ Wᵢⱼ ln k(xᵢ - xⱼ): how well the graph W explains the points, up to a constant.

    Under the Gaussian kernel this is -tr(XᵀLX), with L the Laplacian of W + Wᵀ.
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
