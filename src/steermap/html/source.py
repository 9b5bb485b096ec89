"""All that is known of the rows of a page."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from steermap.groups.islands import Islands
from steermap.groups.markers import Features
from steermap.html.evidence import Evidence
from steermap.html.features import value_bands
from steermap.neighbors.space import Space
from steermap.plots.targets import UNNAMED_TARGET
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Measurements


@dataclass(frozen=True, kw_only=True)
class Source:
    """The data that was mapped. `features` are its columns in their own units, if it has any."""

    space: Space
    labels: Labels | None
    measurements: Measurements | None
    target_name: str
    evidence: Evidence | None
    ids: Array
    columns: dict[str, Array]
    features: Features | None
    text: pl.Series | None
    images: Array | None
    islands: Islands | None

    @property
    def n_features(self) -> int:
        return 0 if self.features is None else int(self.features.values.shape[1])

    @property
    def target_phrase(self) -> str:
        """What a sentence calls the continuous target."""
        return "the target" if self.target_name == UNNAMED_TARGET else self.target_name

    @cached_property
    def groups(self) -> Labels | None:
        """The groups of rows that the page's features are chosen to tell apart."""
        if self.labels is None and self.measurements is not None:
            return value_bands(self.measurements)
        return self.labels
