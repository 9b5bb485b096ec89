"""Neighbour embeddings that can also keep the data's local density."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.density import Density
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.methods.state import OPTIONAL
from steermap.neighbors.radii import log_radii
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.optimize.problem import Problem
from steermap.optimize.progress import Monitor
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_range

_RADIUS_NEIGHBORS = 14  # As many as UMAP has by default, so that radii compare with umap-learn's.


@dataclass(kw_only=True, repr=False, eq=False)
class DensityEmbedding(NeighborEmbedding):
    """Base class of the methods with ``densmap=True``.

    Parameters
    ----------
    densmap : bool, default=False
        Whether groups that are spread out in the data take more room on the map, as in densMAP
        (Narayan, Berger and Cho, 2021). Otherwise all groups get about the same density. It
        costs some true neighbours. `transform` and `update` work as usual.
    dens_lambda : float, default=2.0
        With `densmap`, the weight on density. Larger values keep more of it, and fewer neighbours.
    dens_frac : float, default=0.3
        With `densmap`, the share of the steps, at the end, in which density counts.
    dens_var_shift : float, default=0.1
        With `densmap`, a number added to the variance of the map's log radii. Larger values
        exaggerate differences in density.
    output_dens : bool, default=False
        Whether `fit_transform` returns ``(embedding_, rad_orig_, rad_emb_)``, as in umap-learn.

    Attributes
    ----------
    rad_orig_ : ndarray of shape (n_samples,)
        With `output_dens`, the logarithm of each row's mean squared distance to its 14 nearest
        neighbours in the data.
    rad_emb_ : ndarray of shape (n_samples,)
        With `output_dens`, the same for its nearest neighbours on the map.
    """

    densmap: bool = False
    dens_lambda: float = 2.0
    dens_frac: float = 0.3
    dens_var_shift: float = 0.1
    output_dens: bool = False

    rad_orig_: Array = field(init=False, metadata=OPTIONAL)
    rad_emb_: Array = field(init=False, metadata=OPTIONAL)

    def _problem(
        self, coupling: Coupling, space: Space, rng: np.random.Generator, monitor: Monitor
    ) -> Problem:
        problem = super()._problem(coupling, space, rng, monitor)
        weight = check_range("dens_lambda", self.dens_lambda)
        share = check_range("dens_frac", self.dens_frac, most=1)
        shift = check_range("dens_var_shift", self.dens_var_shift)
        if not (self.densmap or self.output_dens):
            return problem
        space.neighbors(problem.coupling.affinity.n_neighbors)  # One search serves both uses.
        radii = log_radii(space, _RADIUS_NEIGHBORS)
        if self.output_dens:
            self.rad_orig_ = radii
        if self.densmap and weight and share and np.ptp(radii) > 1e-6:
            weights = _weights_by_reach(coupling.prior, space.n_rows, weight)
            standard = (radii - radii.mean()) / radii.std()
            problem.density = Density(standard, weights, shift, start=1 - share)
        return problem

    def _fit(self, space: Space, labels: Any) -> None:
        super()._fit(space, labels)
        if self.output_dens:
            self.rad_emb_ = log_radii(make_space(self.embedding_), _RADIUS_NEIGHBORS)


def _weights_by_reach(prior: Prior, n_rows: int, weight: float) -> dict[float, float]:
    """The short reach is about the distance between near rows, and the long one spans an edge.

    t-SNE's loss is a mean over rows, and its maps grow with the data. UMAP's loss is a sum, and its
    maps get more crowded. Heavier weights cost neighbours, and keep little more of the density.
    """
    if prior is Prior.BINARY:
        return {0.2 * (10_000 / n_rows) ** 0.2: 2 * weight * n_rows, 1.5: weight * n_rows}
    return {1.0: 0.1 * weight, 12.0: 0.3 * weight}
