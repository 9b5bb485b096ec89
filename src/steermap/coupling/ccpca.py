"""Connected-component PCA (ccPCA): PCA of the mean of each row's cluster."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from steermap.coupling.affinities import Entropic, entropic_rows
from steermap.coupling.posterior import draw_in_rows
from steermap.neighbors.space import Space
from steermap.runtime.notices import warn
from steermap.runtime.threads import run_chunks
from steermap.spectral.principal import principal_axes, principal_coordinates
from steermap.validation.matrix import Array, group_means

_MIN_AXES = 64  # Wider data is first reduced to this many principal axes, to save time.
_TASKS = 4  # Each holds a copy of the data. A fixed number keeps the order of the sum fixed.


def ccpca(
    space: Space,
    n_components: int,
    rng: np.random.Generator,
    perplexity: float = 30.0,
    n_graphs: int = 100,
) -> Array:
    """Return PCA of each row's component mean, averaged over graphs with one edge per row."""
    n_rows, affinity = space.n_rows, Entropic(perplexity).suited_to(space)
    graph = space.neighbors(affinity.n_neighbors)
    cumulative = np.cumsum(entropic_rows(graph.distances, affinity.perplexity)[0], axis=1)
    n_axes = max(n_components, min(_MIN_AXES, space.matrix.shape[1]))
    points = principal_coordinates(space, n_axes, rng)[0]
    seeds = rng.integers(2**63, size=n_graphs)

    def work(start: int, stop: int) -> tuple[Array, int]:
        total, max_components = np.zeros_like(points), 1
        for seed in seeds[start:stop]:
            slots = draw_in_rows(cumulative, np.random.default_rng(seed))
            targets = graph.indices[np.arange(n_rows), slots]
            edges = (np.ones(n_rows), targets, np.arange(n_rows + 1))
            drawn = sparse.csr_array(edges, shape=(n_rows, n_rows))
            count, membership = connected_components(drawn, directed=False)
            total += group_means(points, membership, count)[membership]
            max_components = max(max_components, count)
        return total, max_components

    totals, counts = zip(*run_chunks(work, n_graphs, -(-n_graphs // _TASKS)), strict=True)
    if max(counts) > 1:
        points = np.sum(totals, axis=0) / n_graphs
    else:
        warn("every graph drawn for ccPCA was connected, so plain PCA is used")
    mean, axes = principal_axes(points, n_components, rng)
    return (points - mean) @ axes.T * space.unit
