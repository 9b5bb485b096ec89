"""Where a neighbour embedding starts. A schedule then brings the start to its own scale."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from steermap.neighbors.space import Space
from steermap.runtime import lanes as ln
from steermap.runtime.jit import kernel
from steermap.runtime.threads import run_chunks
from steermap.spectral.components import ccpca
from steermap.spectral.principal import fix_signs, principal_coordinates
from steermap.validation.matrix import Array, as_map, group_means
from steermap.validation.parameters import check_choice

STARTS = ("pca", "ccpca", "spectral", "random")
_ROUNDS, _DEGREE = 3, 24
_GIANT_SHARE = 0.9
_COARSE_NODES = 40_000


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
    # The stragglers go where the principal components of the rest say that they would be.
    features = np.column_stack([features, np.ones(len(features))])
    start = features @ linalg.lstsq(features[giant], inner)[0]
    start[giant] = inner
    return np.clip(start, inner.min(axis=0), inner.max(axis=0))


def _eigenmap(edges: Any, n_axes: int, rng: np.random.Generator) -> Array:
    """Laplacian eigenvectors of a connected graph, roughly and in bounded time.

    Each round multiplies a random block by a Chebyshev polynomial of the normalised graph, which
    damps all but its top eigenvalues.
    """
    n_rows, width = edges.shape[0], ln.padded(n_axes + 6)
    if n_rows > 2 * _COARSE_NODES:
        owners = _coarse_nodes(edges, rng)
        merging = sparse.csr_array((np.ones(n_rows, np.float32), owners, np.arange(n_rows + 1)))
        return _eigenmap((merging.T.tocsr() @ edges) @ merging, n_axes, rng)[owners]
    roots = np.sqrt(edges.sum(axis=1, dtype=np.float64))
    graph = sparse.csr_array(edges, dtype=np.float32, copy=True)
    graph.data /= np.repeat(roots, np.diff(graph.indptr)) * roots[graph.indices]
    if n_rows <= 8 * width:
        vectors = linalg.eigh(graph.toarray())[1][:, -2::-1][:, :n_axes]
        vectors = np.pad(vectors, [(0, 0), (0, n_axes - vectors.shape[1])])
    else:
        vectors = _filtered_block(graph, roots / np.linalg.norm(roots), width, rng)[:, :n_axes]
    return vectors * fix_signs(vectors) / roots[:, None]


def _coarse_nodes(edges: Any, rng: np.random.Generator) -> Array:
    """Random rows each become a node, and spread along the edges until every row has one."""
    owners = np.full(edges.shape[0], -1, np.int32)
    owners[rng.choice(len(owners), _COARSE_NODES, replace=False)] = np.arange(_COARSE_NODES)
    while len(free := np.flatnonzero(owners < 0)):
        links = edges[free]
        owners[free] = np.maximum.reduceat(owners[links.indices], links.indptr[:-1])
    return owners


def _filtered_block(graph: Any, trivial: Array, width: int, rng: np.random.Generator) -> Array:
    parts = (graph.indptr.astype(np.int64), graph.indices.astype(np.uint32), graph.data)
    block, spare = ln.aligned((len(trivial), width)), ln.aligned((len(trivial), width))
    block[:] = rng.random(block.shape, np.float32) - 0.5

    def recur(source: Array, target: Array, *factors: float) -> None:
        run_chunks(lambda *rows: _recur(parts, source, target, factors, *rows), len(source), 4096)

    cut = 0.9  # Eigenvalues from -1 up to this are damped.
    for _ in range(_ROUNDS):
        block[:, 0] = trivial
        centre, radius = (cut - 1) / 2, (cut + 1) / 2
        for degree in range(_DEGREE):
            doubled = min(degree + 1, 2) / radius
            recur(block, spare, doubled, -doubled * centre, -float(degree > 0))
            block, spare = spare, block
        recur(block, spare, 1.0, 0.0, 0.0)
        basis = block.astype(np.float64)
        gram = basis.T @ basis
        gram += 1e-10 * np.diag(gram.diagonal())
        values, rotation = linalg.eigh(basis.T @ spare, gram)
        block[:] = basis @ rotation[:, ::-1]
        cut = float(np.clip(values[0], 0, 0.9995))
    return block[:, 1:].astype(np.float64)


@kernel
def _recur(graph: Any, source: Array, target: Array, factors: Any, start: int, stop: int) -> None:
    """target = a·(graph @ source) + b·source + c·target."""
    starts, columns, weights = graph
    a, b, c = factors
    width = source.shape[1]
    for i in range(start, stop):
        for offset in range(0, width, ln.WIDTH):
            product, here = ln.splat(0), i * width + offset
            for at in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                product += weights[at] * ln.load(source, columns[at] * width + offset)
            ln.store(
                target, here, a * product + b * ln.load(source, here) + c * ln.load(target, here)
            )
