"""Where a neighbour embedding starts. A schedule then brings the start to its own scale."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from steermap.coupling.ccpca import ccpca
from steermap.neighbors.space import Space
from steermap.spectral.chebyshev import approximate_eigenvectors, block_width
from steermap.spectral.eigen import fix_signs
from steermap.spectral.principal import principal_coordinates
from steermap.validation.matrix import Array, as_map, group_means
from steermap.validation.parameters import check_choice

STARTS = ("pca", "ccpca", "spectral", "random")
_GIANT_SHARE = 0.9
_COARSE_NODES = 8000


def make_start(init: Any, space: Space, edges: Any, n_axes: int, rng: np.random.Generator) -> Array:
    """`edges()` gives the method's symmetric graph, which only the spectral start needs."""
    if not isinstance(init, str):
        if np.shape(init) != (space.n_rows, n_axes):
            raise ValueError(
                f"init must be one of {', '.join(STARTS)}, or an array of shape "
                f"{(space.n_rows, n_axes)}; got one of shape {np.shape(init)}"
            )
        return as_map(init, space.n_rows).copy()
    if check_choice("init", init, STARTS) == "random":
        return rng.normal(size=(space.n_rows, n_axes))
    if init == "spectral" or not space.has_all_pairs:
        return _spectral(space, edges(), n_axes, rng)
    if init == "ccpca":
        return ccpca(space, n_axes, rng, perplexity=min(30, max(1.5, (space.n_rows - 1) / 3)))
    # A seed of its own: a method with no other draw then gives one map for every random_state.
    return principal_coordinates(space, n_axes, np.random.default_rng(0))[0] * space.unit


def _spectral(space: Space, edges: Any, n_axes: int, rng: np.random.Generator) -> Array:
    n_components, membership = connected_components(edges, connection="strong")
    if n_components == 1:
        return _eigenmap(edges, n_axes, rng)
    if space.has_all_pairs:
        features = principal_coordinates(space, max(n_axes, 16), rng)[0]
    else:
        features = rng.normal(size=(n_components, n_axes))[membership]
        features += 0.1 * rng.normal(size=features.shape)
    giant = membership == np.bincount(membership).argmax()
    if giant.mean() < _GIANT_SHARE:  # Eigenvectors would only name the components.
        layout = features[:, :n_axes]
        return (layout + group_means(layout, membership, n_components)[membership]) / 2
    inner = _eigenmap(edges[giant][:, giant], n_axes, rng)
    # The other rows go where the principal components of the rest say that they would be.
    features = np.column_stack([features, np.ones(len(features))])
    start = features @ linalg.lstsq(features[giant], inner)[0]
    start[giant] = inner
    return np.clip(start, inner.min(axis=0), inner.max(axis=0))


def _eigenmap(edges: Any, n_axes: int, rng: np.random.Generator) -> Array:
    """Laplacian eigenvectors of a connected graph, roughly and in bounded time."""
    n_rows = edges.shape[0]
    if n_rows > 2 * _COARSE_NODES:
        owners = _coarse_nodes(edges, rng)
        merging = sparse.csr_array((np.ones(n_rows, np.float32), owners, np.arange(n_rows + 1)))
        return _eigenmap((merging.T.tocsr() @ edges) @ merging, n_axes, rng)[owners]
    roots = np.sqrt(edges.sum(axis=1, dtype=np.float64))
    graph = sparse.csr_array(edges, dtype=np.float32, copy=True)
    graph.data /= np.repeat(roots, np.diff(graph.indptr)) * roots[graph.indices]
    if n_rows <= 8 * block_width(n_axes):
        vectors = linalg.eigh(graph.toarray())[1][:, -2::-1][:, :n_axes]
        vectors = np.pad(vectors, [(0, 0), (0, n_axes - vectors.shape[1])])
    else:
        vectors = approximate_eigenvectors(graph, roots / np.linalg.norm(roots), n_axes, rng)
    return vectors * fix_signs(vectors) / roots[:, None]


def _coarse_nodes(edges: Any, rng: np.random.Generator) -> Array:
    """Random rows each become a node, and spread along the edges until every row has one."""
    owners = np.full(edges.shape[0], -1, np.int32)
    owners[rng.choice(len(owners), _COARSE_NODES, replace=False)] = np.arange(_COARSE_NODES)
    while len(free := np.flatnonzero(owners < 0)):
        links = edges[free]
        owners[free] = np.maximum.reduceat(owners[links.indices], links.indptr[:-1])
    return owners
