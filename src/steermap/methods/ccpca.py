"""Connected-component PCA (Van Assel, Espinasse, Chiquet and Picard, 2022)."""

from dataclasses import dataclass

import numpy as np

from steermap.coupling.ccpca import ccpca
from steermap.methods.base import MetricEmbedding
from steermap.neighbors.space import Space
from steermap.spectral.eigen import fix_signs
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_positive, check_whole


@dataclass(kw_only=True, repr=False, eq=False)
class CCPCA(MetricEmbedding):
    """Connected-component PCA (ccPCA).

    Shows where clusters lie relative to each other, which neighbour embeddings leave out. It
    draws random graphs in which each row has an edge to one of its neighbours. Each row is
    replaced by the mean of its connected component, averaged over the graphs, before PCA.

    If every graph is connected, the map is plain PCA, with a warning. New rows are
    interpolated between their nearest training rows.

    Parameters
    ----------
    perplexity : float, default=30.0
        The effective number of neighbours among which an edge is drawn. Larger values give
        larger components.
    n_graphs : int, default=100
        The number of random graphs. More give a smoother map.

    References
    ----------
    .. [1] Van Assel, Espinasse, Chiquet and Picard, "A Probabilistic Graph Coupling View of
       Dimension Reduction", NeurIPS, 2022.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.CCPCA().fit_transform(load_iris().data).shape
    (150, 2)
    """

    perplexity: float = 30.0
    n_graphs: int = 100

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        perplexity = check_positive("perplexity", self.perplexity)
        n_graphs = check_whole("n_graphs", self.n_graphs)
        positions = ccpca(space, self.n_components, rng, perplexity, n_graphs)
        return positions * fix_signs(positions)
