"""Connected-component PCA (Van Assel, Espinasse, Chiquet and Picard, 2022)."""

from dataclasses import dataclass

import numpy as np

from steermap.methods.base import MetricEmbedding
from steermap.neighbors.space import Space
from steermap.spectral.components import ccpca
from steermap.spectral.principal import fix_signs
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_positive, check_whole


@dataclass(kw_only=True, repr=False, eq=False)
class CCPCA(MetricEmbedding):
    """PCA of where each row's cluster lies, which is what neighbour embeddings leave out.

    Graphs are drawn with one edge out of each row. Each row is replaced by the mean of its
    connected component, averaged over the draws. If every draw is connected, the map is PCA's,
    with a warning. New rows are interpolated between their nearest training rows.

    Parameters
    ----------
    perplexity : float, default 30
        About how many neighbours an edge is drawn among. More give larger components.
    n_graphs : int, default 100
        More draws give a smoother map.
    """

    perplexity: float = 30.0
    n_graphs: int = 100

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        perplexity = check_positive("perplexity", self.perplexity)
        n_graphs = check_whole("n_graphs", self.n_graphs)
        positions = ccpca(space, self.n_components, rng, perplexity, n_graphs)
        return positions * fix_signs(positions)
