"""Stochastic neighbour embedding (Hinton and Roweis, 2002)."""

from dataclasses import dataclass

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import KullbackLeibler
from steermap.coupling.kernels import Gaussian
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels


@dataclass(kw_only=True, repr=False, eq=False)
class SNE(NeighborEmbedding):
    """One edge out of each point, in the data and in the map, with Gaussian kernels.

    perplexity: about how many neighbours each row attends to.
    """

    perplexity: float = 30.0

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        return Coupling(Entropic(self.perplexity), Gaussian(), Prior.DEGREE, KullbackLeibler())
