"""Symmetric SNE (Cook et al., 2007)."""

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
class SymmetricSNE(NeighborEmbedding):
    """One edge a point in the data, N edges in the map, and a Gaussian kernel.

    perplexity: about how many neighbours each row attends to.
    """

    perplexity: float = 30.0

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        return Coupling(Entropic(self.perplexity), Gaussian(), Prior.EDGES, KullbackLeibler())
