"""Supervised UMAP, by the rule of umap-learn."""

from dataclasses import asdict, dataclass, replace

from steermap.coupling.affinities import SupervisedFuzzy
from steermap.coupling.model import Coupling
from steermap.methods.compatibility import with_other_parameters
from steermap.methods.umap import UMAP
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_range


@with_other_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class SupervisedUMAP(UMAP, unsupervised_alternative="UMAP"):
    """UMAP that uses class labels, as umap-learn does when it is given `y`.

    It weakens the edges between classes. This separates even random labels, so the map is no
    evidence that classes differ.

    Parameters
    ----------
    target_weight : float, default=0.5
        The influence of the labels, from 0 to 1. Edges between classes are multiplied by
        exp(-2.5 / (1 - target_weight)), so labels still count at 0.

    Other Parameters
    ----------------
    $other_parameters

    References
    ----------
    .. [1] McInnes, Healy and Melville, "UMAP: Uniform Manifold Approximation and Projection for
       Dimension Reduction", arXiv:1802.03426, 2018.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.SupervisedUMAP().fit_transform(X, y).shape
    (150, 2)
    """

    target_weight: float = 0.5

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        assert labels is not None
        weight = check_range("target_weight", self.target_weight, most=1)
        coupling = super()._coupling(space, labels)
        affinity = SupervisedFuzzy(
            **asdict(coupling.affinity), codes=labels.codes, target_weight=weight
        )
        return replace(coupling, affinity=affinity)
