"""Affinities: the data's edge probabilities P.

Each has a sparse form on nearest neighbours, `edges`, for the fast engines, and a `complete` form
on all pairs, for the exact loss. Both give (P + Pᵀ)/2 or a union, unless asked for directed rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from steermap.coupling.bandwidths import entropic_bandwidths, fuzzy_bandwidths, with_fallback
from steermap.data.labels import UNLABELLED
from steermap.data.matrix import Array
from steermap.data.parameters import check_range, check_whole, lowered
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space, rows_per_block
from steermap.runtime.notices import warn
from steermap.runtime.threads import run_chunks

LOG_ZERO = -1e30  # Stands for ln 0, and keeps 0·ln 0 a number.


@dataclass(frozen=True)
class Complete:
    """ln P between any rows and all rows, and the bandwidths that it came from."""

    log_rows: Callable[[Array], Array]
    sigma: Array | None = None


@dataclass(frozen=True)
class Entropic:
    """β = softmax(-δ²/2σ²) in each row, with the σ that gives the row its perplexity.

    With `pooled`, the same kernel is normalised over all pairs, and rows sum to 1 on average.
    """

    perplexity: Any  # One number, or one a row.
    pooled: bool = False

    @property
    def n_neighbors(self) -> int:
        return int(3 * np.max(self.perplexity))

    def suited_to(self, space: Space) -> "Entropic":
        if np.ndim(self.perplexity):
            return self
        perplexity = check_range("perplexity", self.perplexity, least=1)
        graph = space.given_graph
        others = space.n_rows - 1 if graph is None else graph.n_neighbors
        if perplexity <= 0.75 * others:
            return self
        suited = max(others / 3, min(1.5, others))
        cause = f"there are only {space.n_rows} rows"
        if others < space.n_rows - 1:
            cause = f"the graph has only {others} neighbours a row"
        warn(f"perplexity is lowered from {perplexity:g} to {suited:.3g}, as {cause}")
        return replace(self, perplexity=suited)

    def directed(self, space: Space) -> Any:
        graph = space.neighbors(self.n_neighbors)
        beta, sigma = entropic_rows(graph.distances, self.perplexity)
        if self.pooled:
            log_kernel = -((graph.distances / sigma[:, None]) ** 2) / 2
            beta = np.exp(log_kernel - log_kernel.max())
            beta *= space.n_rows / beta.sum()
        return _on_graph(graph, beta)

    def edges(self, space: Space) -> Any:
        half = self.directed(space)
        half.data /= 2
        return half + half.T

    def complete(self, space: Space, directed: bool) -> Complete:
        n_rows, every = space.n_rows, np.arange(space.n_rows)
        perplexities = np.broadcast_to(self.perplexity, n_rows)

        def by_rows(work: Callable[[Array], Array]) -> Array:
            blocks = run_chunks(lambda *span: work(every[slice(*span)]), n_rows, block)
            return np.concatenate(blocks)

        def to_others(rows: Array) -> Array:
            distances = space.distances(rows)
            distances[np.arange(len(rows)), rows] = np.inf
            return distances

        block = rows_per_block(4 * n_rows)
        sigma = by_rows(lambda rows: entropic_bandwidths(to_others(rows), perplexities[rows]))
        sigma = with_fallback(sigma, to_others(every[:1]))
        log_sums = by_rows(lambda rows: _log_sums(_logits(to_others(rows), sigma[rows, None])))
        if self.pooled:
            log_sums = np.full(n_rows, np.logaddexp.reduce(log_sums) - np.log(n_rows))

        def log_rows(rows: Array) -> Array:
            distances = to_others(rows)
            out = _logits(distances, sigma[rows, None]) - log_sums[rows, None]
            if directed:
                return out
            return _log_mean(out, _logits(distances, sigma) - log_sums)

        return Complete(log_rows, sigma)


@dataclass(frozen=True)
class Fuzzy:
    """UMAP's P = exp(-max(0, δ - ρ)/σ) on the k - 1 nearest others, joined by fuzzy union."""

    size: int  # k, which counts the row itself.

    @property
    def n_neighbors(self) -> int:
        return self.size - 1

    def suited_to(self, space: Space) -> "Fuzzy":
        size = check_whole("n_neighbors", self.size, least=2)
        size = lowered("n_neighbors", size, space.n_rows - 1, space.n_rows)
        if space.given_graph is not None and space.given_graph.n_neighbors < size - 1:
            size = space.given_graph.n_neighbors + 1
            warn(f"n_neighbors is lowered from {self.size} to {size}, which is all the graph has")
        return replace(self, size=size)

    def directed(self, space: Space) -> Any:
        graph = space.neighbors(self.n_neighbors)
        rho = np.where(graph.distances > 0, graph.distances, np.inf).min(axis=1, keepdims=True)
        gaps = np.maximum(0, graph.distances - np.where(np.isfinite(rho), rho, 0))
        sigma = with_fallback(fuzzy_bandwidths(gaps, np.log2(self.size)), gaps)
        return _on_graph(graph, np.exp(-gaps / sigma[:, None]))

    def edges(self, space: Space) -> Any:
        return _union(self.directed(space))

    def complete(self, space: Space, directed: bool) -> Complete:
        return on_all_pairs(self.edges(space))


@dataclass(frozen=True)
class SupervisedFuzzy(Fuzzy):
    """The fuzzy union with edges between classes weakened, and each row's best restored to 1."""

    codes: Array
    target_weight: float

    def edges(self, space: Space) -> Any:
        union = super().edges(space).astype(np.float64)
        owners = np.repeat(np.arange(space.n_rows), np.diff(union.indptr))
        own, other = self.codes[owners], self.codes[union.indices]
        penalty = np.where(own == other, 0, 2.5 / max(1 - self.target_weight, 1e-12))
        union.data *= np.exp(-np.where((own == UNLABELLED) | (other == UNLABELLED), 1, penalty))
        peaks = union.max(axis=1).toarray().ravel()
        union.data /= np.where(peaks > 0, peaks, 1)[owners]
        return _union(union.astype(np.float32))


Affinity: TypeAlias = Entropic | Fuzzy


def entropic_rows(distances: Array, perplexity: float | Array) -> tuple[Array, Array]:
    """β and σ for rows of distances to neighbours."""
    sigma = with_fallback(entropic_bandwidths(distances, perplexity), distances)
    beta = np.empty(distances.shape)

    def work(start: int, stop: int) -> None:
        logits = _logits(distances[start:stop], sigma[start:stop, None])
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        np.divide(weights, weights.sum(axis=1, keepdims=True), out=beta[start:stop])

    run_chunks(work, len(beta), rows_per_block(8 * distances.shape[1]))
    return beta, sigma


def on_all_pairs(edges: Any) -> Complete:
    def log_rows(rows: Array) -> Array:
        p = edges[rows].toarray().astype(np.float64)
        return np.log(p, out=np.full_like(p, LOG_ZERO), where=p > 0)

    return Complete(log_rows)


def _logits(distances: Array, sigma: Array) -> Array:
    return np.maximum(-0.5 * (distances / sigma) ** 2, LOG_ZERO)


def _log_sums(logits: Array) -> Array:
    peaks = logits.max(axis=1, keepdims=True)
    return peaks[:, 0] + np.log(np.exp(np.maximum(logits - peaks, -80)).sum(axis=1))


def _log_mean(a: Array, b: Array) -> Array:
    # np.logaddexp, which is not vectorised, takes five times as long.
    return np.maximum(a, b) + np.log(0.5 + 0.5 * np.exp(np.maximum(-np.abs(a - b), -80)))


def _on_graph(graph: NeighborGraph, values: Array) -> Any:
    n_rows, k = values.shape
    starts = np.arange(0, n_rows * k + 1, k, dtype=np.int32 if n_rows * k < 2**30 else np.int64)
    # Smaller weights pull on nothing, and would be slow subnormals in float32.
    weights = np.where((values > 1e-20) & (graph.distances < np.inf), values, 0).astype(np.float32)
    return sparse.csr_array((weights.ravel(), graph.indices.flatten(), starts), (n_rows, n_rows))


def _union(p: Any) -> Any:
    p.sort_indices()  # SciPy merges sorted rows, and scatters others across memory.
    reverse = p.T.tocsr()
    union = p + reverse - p * reverse
    np.minimum(union.data, 1, out=union.data)
    return union
