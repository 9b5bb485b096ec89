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
    """Stochastic neighbour embedding (SNE).

    The forerunner of t-SNE, with a Gaussian kernel on the map. It keeps more of the overall
    shape than t-SNE does, but crowds clusters together.

    Parameters
    ----------
    $perplexity

    References
    ----------
    .. [1] Hinton and Roweis, "Stochastic Neighbor Embedding", NeurIPS, 2002.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.SNE().fit_transform(load_iris().data).shape
    (150, 2)
    """

    perplexity: float = 30.0

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        return Coupling(Entropic(self.perplexity), Gaussian(), Prior.DEGREE, KullbackLeibler())
