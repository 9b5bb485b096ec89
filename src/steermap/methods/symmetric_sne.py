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
    """Symmetric stochastic neighbour embedding.

    t-SNE with a Gaussian kernel on the map. Like `SNE`, it crowds clusters together.

    Parameters
    ----------
    $perplexity

    References
    ----------
    .. [1] Cook, Sutskever, Mnih and Hinton, "Visualizing Similarity Data with a Mixture of
       Maps", AISTATS, 2007.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.SymmetricSNE().fit_transform(load_iris().data).shape
    (150, 2)
    """

    perplexity: float = 30.0

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        return Coupling(Entropic(self.perplexity), Gaussian(), Prior.EDGES, KullbackLeibler())
