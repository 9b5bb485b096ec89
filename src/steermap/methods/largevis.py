"""LargeVis (Tang et al., 2016)."""

from dataclasses import dataclass

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import Bernoulli
from steermap.coupling.kernels import Power
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_positive


@dataclass(kw_only=True, repr=False, eq=False)
class LargeVis(NeighborEmbedding):
    """One edge a point in the data, and independent edges in the map.

    perplexity: about how many neighbours each row attends to.
    negative_sample_rate, repulsion_strength: absent edges weigh their product over N.
    """

    perplexity: float = 30.0
    negative_sample_rate: float = 5
    repulsion_strength: float = 7.0

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        rate = check_positive("negative_sample_rate", self.negative_sample_rate)
        repulsion = rate * check_positive("repulsion_strength", self.repulsion_strength)
        divergence = Bernoulli(min(1, repulsion / space.n_rows), draws=2)
        return Coupling(Entropic(self.perplexity), Power(), Prior.BINARY, divergence)
