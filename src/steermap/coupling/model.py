"""A coupling is four choices, and any prior from labels. Every engine must match its gradient."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from steermap.coupling.affinities import LOG_ZERO, Affinity, Complete, Entropic, on_all_pairs
from steermap.coupling.divergences import Divergence, NeRVDivergence
from steermap.coupling.kernels import Kernel
from steermap.coupling.label_prior import LabelPrior
from steermap.coupling.priors import Prior
from steermap.neighbors.space import Space, rows_per_block
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

# Normalised over all pairs, NeRV's divergence floors P at this over N², which makes it sparse.
FLOOR = 0.01


@dataclass(frozen=True)
class Coupling:
    affinity: Affinity
    kernel: Kernel
    prior: Prior
    divergence: Divergence
    label_prior: LabelPrior | None = None

    def suited_to(self, space: Space) -> "Coupling":
        """The same coupling, with neighbourhoods no larger than the data allows."""
        return replace(self, affinity=self.affinity.suited_to(space))

    @property
    def has_one_perplexity(self) -> bool:
        """Whether P is β as SNE defines it, which can be made anew at any other perplexity."""
        affinity = self.affinity
        is_plain = type(affinity) is Entropic and not affinity.pooled and not self.label_prior
        return is_plain and np.ndim(getattr(affinity, "perplexity", 0)) == 0

    def target(self, space: Space) -> Complete:
        """The data's edge probabilities, normalised as the map's prior normalises its own."""
        if space.has_all_pairs or self.prior is Prior.DEGREE:
            complete = self.affinity.complete(space, directed=self.prior is Prior.DEGREE)
        else:
            complete = on_all_pairs(self.affinity.edges(space))
        if self.label_prior:
            complete = self.label_prior.on_all_pairs(complete, space.n_rows)
        if self.prior is not Prior.EDGES:
            return complete
        floored = isinstance(self.divergence, NeRVDivergence)
        log_floor = np.log(FLOOR / space.n_rows**2) if floored else LOG_ZERO
        log_n = np.log(space.n_rows)
        return Complete(lambda rows: np.maximum(complete.log_rows(rows) - log_n, log_floor))

    def stress_per_loss(self, n_rows: int) -> float:
        """Stress is the loss of one point. Where P sums to 1, as in t-SNE, the loss is that."""
        return 1.0 if self.prior is Prior.EDGES else 1 / n_rows

    def stress(self, target: Complete, positions: Array) -> float:
        """The exact loss of a map, a block of rows at a time."""
        n_rows, every = len(positions), np.arange(len(positions))
        block, log_total = rows_per_block(4 * n_rows), None

        def log_sum(start: int, stop: int) -> float:
            return logsumexp(self._log_kernel(target, positions, every[start:stop])[0])

        def loss(start: int, stop: int) -> float:
            rows = every[start:stop]
            log_k, _ = self._log_kernel(target, positions, rows)
            log_q = self.prior.log_probabilities(log_k, log_total)
            return self._terms(target, log_q, rows)[0].sum()

        if self.prior is Prior.EDGES:
            log_total = logsumexp(run_chunks(log_sum, n_rows, block))
        return float(sum(run_chunks(loss, n_rows, block))) * self.stress_per_loss(n_rows)

    def loss_and_gradient(
        self, target: Complete, positions: Array, exaggeration: float = 1.0
    ) -> tuple[float, Array]:
        """Over all pairs at once. Exaggeration scales the attraction, Σ P·∂ln K, alone."""
        rows = np.arange(len(positions))
        log_k, slope = self._log_kernel(target, positions, rows)
        log_q = self.prior.log_probabilities(log_k)
        loss, g = self._terms(target, log_q, rows)
        f = self.prior.chain(g, np.exp(log_q))
        if exaggeration != 1:
            f -= (exaggeration - 1) * np.exp(target.log_rows(rows))
        f = f * slope + (f * slope).T
        np.fill_diagonal(f, 0)
        return float(loss.sum()), 2 * (f.sum(axis=1)[:, None] * positions - f @ positions)

    def _log_kernel(self, target: Complete, positions: Array, rows: Array) -> tuple[Array, Array]:
        """ln K and ∂ln K/∂d², from some rows to all."""
        rate: float | Array = 1.0
        if self.kernel.data_bandwidths and target.sigma is not None:
            rate = 1 / (2 * target.sigma[rows, None] ** 2)
        squares = rate * cdist(positions[rows], positions, "sqeuclidean")
        log_k = self.kernel.log(squares)
        log_k[np.arange(len(rows)), rows] = LOG_ZERO
        return log_k, rate * self.kernel.slope(squares)

    def _terms(self, target: Complete, log_q: Array, rows: Array) -> tuple[Array, Array]:
        loss, g = self.divergence.terms(target.log_rows(rows), log_q, rows)
        loss[np.arange(len(rows)), rows] = g[np.arange(len(rows)), rows] = 0
        return loss, g
