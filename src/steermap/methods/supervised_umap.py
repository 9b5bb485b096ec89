"""Supervised UMAP, by the rule of umap-learn."""

from dataclasses import dataclass, replace
from typing import ClassVar

from steermap.coupling.affinities import SupervisedFuzzy
from steermap.coupling.model import Coupling
from steermap.methods.umap import UMAP
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_range


@dataclass(kw_only=True, repr=False, eq=False)
class SupervisedUMAP(UMAP):
    """UMAP on a graph whose edges between classes are weakened. It parts even random labels.

    target_weight: those edges are multiplied by exp(-2.5 / (1 - target_weight)), so a weight of 0
        still supervises.
    """

    target_weight: float = 0.5

    uses_labels: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = True
    unsupervised_twin: ClassVar[str] = "UMAP"

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        assert labels is not None
        weight = check_range("target_weight", self.target_weight, most=1)
        affinity = SupervisedFuzzy(self.n_neighbors, labels.codes, weight)
        return replace(super()._coupling(space, labels), affinity=affinity)
