"""The graph-coupling model (Van Assel, Espinasse, Chiquet and Picard, 2022)."""

from dataclasses import dataclass, field
from typing import Literal

from steermap.coupling.affinities import Entropic, Fuzzy
from steermap.coupling.divergences import Bernoulli, KullbackLeibler
from steermap.coupling.kernels import KERNELS, KernelName
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior, check_pair
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.methods.state import OPTIONAL
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice, check_positive, check_range, check_whole

_AUTO_REPULSION = 20  # Over the number of rows, this is near the weight that UMAP's defaults give.


@dataclass(kw_only=True, repr=False, eq=False)
class GraphCoupling(NeighborEmbedding):
    """Graph coupling, the general model of which SNE, t-SNE, LargeVis and UMAP are cases.

    It treats the neighbours in the data and on the map as two random graphs, and minimises
    the cross-entropy between them. A prior says which graphs are possible: "B" has
    independent edges, "D" has one edge out of each point, and "E" has n_samples edges in all.

    Parameters
    ----------
    input_prior : {"B", "D", "E"}, default="D"
        The prior on the data's graph.
    map_prior : {"B", "D", "E"}, default="E"
        The prior on the map's graph. As input and map priors, D-D is SNE, D-E is t-SNE, D-B is
        like LargeVis and B-B is like UMAP. E-E is the only other defined pair.
    kernel : {"gaussian", "student"}, default="student"
        The map kernel: exp(-d²) or 1 / (1 + d²).
    perplexity : float, default=30.0
        The effective number of neighbours of each point, if `input_prior` is "D" or "E".
    n_neighbors : int, default=15
        The size of each point's neighbourhood, if `input_prior` is "B".
    repulsion_weight : float or "auto", default="auto"
        The weight of absent edges, if `map_prior` is "B". 1 is the loss as the paper writes it.
        "auto" is 20 / n_samples, near what negative sampling gives.

    Attributes
    ----------
    repulsion_weight_ : float
        The weight of absent edges that was used. Set only if `map_prior` is "B".

    References
    ----------
    .. [1] Van Assel, Espinasse, Chiquet and Picard, "A Probabilistic Graph Coupling View of
       Dimension Reduction", NeurIPS, 2022.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.GraphCoupling(input_prior="D", map_prior="E").fit_transform(load_iris().data).shape
    (150, 2)
    """

    input_prior: Literal["B", "D", "E"] = "D"
    map_prior: Literal["B", "D", "E"] = "E"
    kernel: KernelName = "student"
    perplexity: float = 30.0
    n_neighbors: int = 15
    repulsion_weight: float | Literal["auto"] = "auto"

    repulsion_weight_: float = field(init=False, metadata=OPTIONAL)

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        given = Prior.named("input_prior", self.input_prior)
        prior = Prior.named("map_prior", self.map_prior)
        check_pair(given, prior)
        kernel = KERNELS[check_choice("kernel", self.kernel, KERNELS)]
        entropic = Entropic(check_range("perplexity", self.perplexity, 1), given is Prior.EDGES)
        fuzzy = Fuzzy(check_whole("n_neighbors", self.n_neighbors, least=2))
        automatic = min(1, _AUTO_REPULSION / space.n_rows)
        weight = automatic if self.repulsion_weight == "auto" else self.repulsion_weight
        repulsion = check_positive("repulsion_weight", weight)
        if given is Prior.BINARY:
            return Coupling(fuzzy, kernel, prior, Bernoulli(repulsion))
        if prior is Prior.BINARY:
            return Coupling(entropic, kernel, prior, Bernoulli(repulsion, draws=2))
        return Coupling(entropic, kernel, prior, KullbackLeibler())
