"""LargeVis (Tang et al., 2016)."""

from dataclasses import dataclass, field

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
    """LargeVis, a neighbour embedding with t-SNE's affinities and a loss like UMAP's.

    It keeps near neighbours close, in compact clusters.

    Parameters
    ----------
    $perplexity
    negative_sample_rate : float, default=5
        The number of negative samples per edge in the original algorithm. Absent edges get the
        weight ``negative_sample_rate * repulsion_strength / n_samples``, and at most 1.
    repulsion_strength : float, default=7.0
        A further factor on the weight of absent edges. Larger values spread the map out.

    Attributes
    ----------
    $repulsion_weight_

    References
    ----------
    .. [1] Tang, Liu, Zhang and Mei, "Visualizing Large-scale and High-dimensional Data", WWW,
       2016.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.LargeVis().fit_transform(load_iris().data).shape
    (150, 2)
    """

    perplexity: float = 30.0
    negative_sample_rate: float = 5
    repulsion_strength: float = 7.0

    repulsion_weight_: float = field(init=False)

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        rate = check_positive("negative_sample_rate", self.negative_sample_rate)
        repulsion = rate * check_positive("repulsion_strength", self.repulsion_strength)
        divergence = Bernoulli(min(1, repulsion / space.n_rows), draws=2)
        return Coupling(Entropic(self.perplexity), Power(), Prior.BINARY, divergence)
