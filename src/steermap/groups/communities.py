"""Communities of a weighted, undirected graph: Louvain's method, and merging pair by pair."""

import heapq
from collections import deque
from collections.abc import Callable, Collection, Iterator

import numpy as np
from scipy import sparse

from steermap.runtime.jit import compiled
from steermap.runtime.progress import stop_if_abandoned
from steermap.validation.matrix import Array, membership_matrix

_MAX_SWEEPS, _ROUGH_SWEEPS = 12, 3
_SETTLED_SHARE = 0.002  # Sweeps end once fewer of the nodes than this move.


def louvain(graph: sparse.csr_array, resolution: float) -> Array:
    """Return each node's community. Nodes are polished at every level, on the way back down."""
    labels = polished(graph, np.arange(graph.shape[0]), resolution)
    if labels.max() + 1 == len(labels):
        return labels
    return polished(graph, louvain(contracted(graph, labels), resolution)[labels], resolution)


def louvain_levels(
    graph: sparse.csr_array, resolution: float
) -> Iterator[tuple[Array, sparse.csr_array]]:
    """Yield ever coarser communities of the nodes, each with its graph. They are found roughly."""
    labels = np.arange(graph.shape[0])
    while True:
        found = polished(graph, np.arange(graph.shape[0]), resolution, _ROUGH_SWEEPS)
        if found.max() + 1 == len(found):
            return
        graph, labels = contracted(graph, found), found[labels]
        yield labels, graph


def polished(
    graph: sparse.csr_array, labels: Array, resolution: float = 1.0, n_sweeps: int = _MAX_SWEEPS
) -> Array:
    """Move single nodes for as long as that raises the modularity."""
    labels, degrees = labels.astype(np.int32), graph.sum(axis=1, dtype=np.float64)
    volumes, scratch = np.bincount(labels, degrees), np.zeros(labels.max() + 1)
    edges = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)
    weights, penalty = graph.data.astype(np.float32, copy=False), resolution / (degrees.sum() or 1)
    for _ in range(n_sweeps):
        stop_if_abandoned()
        n_moved = _sweep(*edges, weights, degrees, penalty, labels, volumes, scratch)
        if n_moved <= _SETTLED_SHARE * len(labels):
            break
    return renumbered(labels)


@compiled
def _sweep(
    starts: Array,
    ends: Array,
    weights: Array,
    degrees: Array,
    penalty: float,
    labels: Array,
    volumes: Array,
    links: Array,
) -> int:
    n_moved = 0
    for node in range(len(labels)):
        own = best = labels[node]
        volumes[own] -= degrees[node]
        for edge in range(starts[node], starts[node + 1]):
            links[labels[ends[edge]]] += weights[edge] * (ends[edge] != node)
        most = links[own] - penalty * degrees[node] * volumes[own] + 1e-9
        for edge in range(starts[node], starts[node + 1]):
            other = labels[ends[edge]]
            gain = links[other] - penalty * degrees[node] * volumes[other]
            if gain > most and links[other] > 0:
                best, most = other, gain
            links[other] = 0
        labels[node] = best
        volumes[best] += degrees[node]
        n_moved += best != own
    return n_moved


def renumbered(labels: Array) -> Array:
    """Number the labels from 0 without holes, in their order."""
    return np.asarray(np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def contracted(graph: sparse.csr_array, labels: Array) -> sparse.csr_array:
    """The graph of the communities. Their inner edges become loops."""
    members = membership_matrix(labels, labels.max() + 1).astype(graph.dtype)
    ends = labels.astype(graph.indices.dtype).take(graph.indices)
    return members @ sparse.csr_array((graph.data, ends, graph.indptr), members.shape[::-1])


def agglomerated(
    graph: sparse.csr_array,
    may_merge: Callable[[list[int], list[int]], bool],
    patience: float,
) -> Array:
    """Return each node's group once `merging` has ended."""
    (groups,) = deque(merging(graph, may_merge=may_merge, patience=patience), maxlen=1)
    return numbered(groups, graph.shape[0])


def numbered(groups: Collection[list[int]], n_nodes: int) -> Array:
    labels = np.empty(n_nodes, np.intp)
    for number, nodes in enumerate(sorted(groups, key=min)):
        labels[nodes] = number
    return labels


def merging(
    graph: sparse.csr_array,
    volumes: Array | None = None,
    may_merge: Callable[[list[int], list[int]], bool] = lambda a, b: True,
    patience: float = np.inf,
) -> Iterator[Collection[list[int]]]:
    """Merge linked nodes, the closest pair first. Yield the groups at first and after each merge.

    Closeness is the weight between two groups over the product of their volumes (Bonald et al.,
    2018). A group that `may_merge` has refused `patience` times stops asking larger groups.
    """
    sizes = (graph.sum(axis=1) if volumes is None else volumes).tolist()
    members = {node: [node] for node in range(len(sizes))}
    links: dict[int, dict[int, float]] = {node: {} for node in members}
    edges = graph.tocoo()
    for a, b, weight in zip(*(e.tolist() for e in (*edges.coords, edges.data)), strict=True):
        if a != b and weight > 0:
            links[a][b] = weight
    queue = [(-w / sizes[a] / sizes[b], a, b) for a in links for b, w in links[a].items() if a < b]
    heapq.heapify(queue)
    refusals = [0] * (2 * len(sizes))
    yield members.values()
    while queue:
        _, a, b = heapq.heappop(queue)
        smaller = a if sizes[a] <= sizes[b] else b
        if a not in members or b not in members or refusals[smaller] >= patience:
            continue
        if not may_merge(members[a], members[b]):
            refusals[smaller] += 1
            continue
        new = len(sizes)
        sizes.append(sizes[a] + sizes[b])
        members[new], links[new] = members.pop(a) + members.pop(b), {}
        for other, weight in [*links.pop(a).items(), *links.pop(b).items()]:
            if other in members:
                links[new][other] = links[other][new] = links[new].get(other, 0) + weight
        for other, weight in links[new].items():
            heapq.heappush(queue, (-weight / sizes[new] / sizes[other], other, new))
        yield members.values()
