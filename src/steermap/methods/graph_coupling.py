"""The graph-coupling model (Van Assel, Espinasse, Chiquet and Picard, 2022)."""

from dataclasses import dataclass

from steermap.coupling.affinities import Entropic, Fuzzy
from steermap.coupling.divergences import Bernoulli, KullbackLeibler
from steermap.coupling.kernels import KERNELS
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior, check_pair
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice, check_positive, check_range, check_whole


@dataclass(kw_only=True, repr=False, eq=False)
class GraphCoupling(NeighborEmbedding):
    """The cross-entropy between the data's random graph and the map's, for any defined pair.

    input_prior, map_prior: "B" (independent edges), "D" (one edge out of each point) or "E"
        (N edges in all). D-D is SNE, D-E is t-SNE, D-B is like LargeVis and B-B like UMAP.
    kernel: on the map, "student" for 1/(1 + d²) or "gaussian" for exp(-d²).
    perplexity, n_neighbors: the size of a neighbourhood, under input priors D and E, and under B.
    repulsion_weight: the weight on absent edges under map prior B. 1 is the loss as written;
        "auto" is 20/N, near what negative sampling gives.
    """

    input_prior: str = "D"
    map_prior: str = "E"
    kernel: str = "student"
    perplexity: float = 30.0
    n_neighbors: int = 15
    repulsion_weight: float | str = "auto"

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        given = Prior.named("input_prior", self.input_prior)
        prior = Prior.named("map_prior", self.map_prior)
        check_pair(given, prior)
        kernel = KERNELS[check_choice("kernel", self.kernel, KERNELS)]
        entropic = Entropic(check_range("perplexity", self.perplexity, 1), given is Prior.EDGES)
        fuzzy = Fuzzy(check_whole("n_neighbors", self.n_neighbors, least=2))
        weight = (
            min(1, 20 / space.n_rows) if self.repulsion_weight == "auto" else self.repulsion_weight
        )
        repulsion = check_positive("repulsion_weight", weight)
        if given is Prior.BINARY:
            return Coupling(fuzzy, kernel, prior, Bernoulli(repulsion))
        if prior is Prior.BINARY:
            return Coupling(entropic, kernel, prior, Bernoulli(repulsion, draws=2))
        return Coupling(entropic, kernel, prior, KullbackLeibler())
