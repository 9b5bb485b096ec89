"""What is found in a map of a data set. Every view and every file reads its scores from here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from steermap.analysis.batches import BatchEffect, Corrected, batch_effect, samples_apart
from steermap.analysis.cautions import cautions
from steermap.analysis.growth import Growth
from steermap.analysis.of_data import DataAnalysis
from steermap.analysis.shuffle import ShuffleTestResult
from steermap.analysis.twin import TwinTestResult
from steermap.groups.drift import Drift
from steermap.groups.islands import Islands, find_islands
from steermap.indicators.curves import Curves, compute_curves, figure_sample_size
from steermap.indicators.inputs import ScoringInputs, scoring_inputs
from steermap.indicators.layout import distance_agreement
from steermap.indicators.quality import Quality, compute_quality, usable_k
from steermap.model_file.saving import SavedModel, bundle
from steermap.runtime.background import in_background
from steermap.validation.batches import as_batches
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import as_generator

# With fewer sampled rows, the error bands of the curves are too wide to be useful.
_MIN_CURVE_ROWS = 200


@dataclass(kw_only=True, eq=False, repr=False)
class MapAnalysis(DataAnalysis):
    embedding: Array
    model: Any = None
    shuffle: ShuffleTestResult | None = None
    twin: TwinTestResult | None = None
    # The map that the same model makes without labels.
    unsteered: Array | None = None
    # The map that it makes without the batch correction.
    uncorrected: Array | None = None
    # For a map of old rows and new ones, whether the new have drifted.
    drift: Drift | None = None

    @cached_property
    def quality(self) -> Quality:
        """The map's scores."""
        return self._scores(self._inputs)

    @cached_property
    def color_quality(self) -> Quality | None:
        """The scores of the colour column, if `quality` has those of another of its kind."""
        if any(self.data.color is scored for scored in (None, self.classes, self.measurements)):
            return None
        return self._scores(scoring_inputs(self.space, self.embedding, self.data.color))

    @cached_property
    def curves(self) -> Curves:
        """The scores at every neighbourhood size."""
        n_scored = figure_sample_size(len(self.embedding), _MIN_CURVE_ROWS)
        return compute_curves(self._inputs, n_scored, as_generator(self.random_state))

    @cached_property
    def islands(self) -> Islands:
        """The map's islands, and whether the data supports the gaps between them."""
        return find_islands(self.gaps, self._traits, self.embedding, self.clusters.labels)

    @cached_property
    def distance_agreement(self) -> float | None:
        """How often the map orders two distances between clusters as the data does."""
        if self.clusters is None:  # `report` can leave them out.
            return None
        return distance_agreement(self.space, self.embedding, self.clusters.labels)

    @cached_property
    def growth(self) -> Growth | None:
        """How the map differs from an earlier one that it was updated from, or fitted near."""
        if not hasattr(self.model, "moved_"):
            return None
        return Growth(self.model.moved_, self.model.new_groups_)

    @cached_property
    def batches(self) -> BatchEffect | None:
        """How well the batches mix, and the neighbours kept, before and after the correction."""
        if not isinstance(self.data, Corrected):
            return None
        return batch_effect(self.data, self.metric, self.random_state)

    @cached_property
    def samples_apart(self) -> list[str]:
        """The samples that lie mostly in clusters of their own, if no batch is corrected."""
        study = self.data.study
        if "sample" not in study or "batch" in study or self.clusters is None:
            return []
        return samples_apart(study["sample"], self.clusters.labels)

    @property
    def is_steered(self) -> bool:
        """Whether labels or a target shaped the map."""
        has_y = self.data.labels is not None or self.data.target is not None
        uses_y = self.model is not None and self.model.uses_labels
        return has_y and uses_y and getattr(self.model, "steering_", 1) > 0

    @property
    def cautions(self) -> list[str]:
        """Any reasons to doubt the classes or the trend that the map shows."""
        return cautions(self.quality, self.shuffle, self.twin)

    @property
    def notes(self) -> list[str]:
        """What was read and done, in sentences."""
        return super().notes + ([self.growth.note] if self.growth else [])

    @property
    def columns(self) -> list[pl.Series]:
        """The columns that are shown beside the classes, the measurements and the text."""
        own, added = super().columns, self.growth.shown_columns if self.growth else []
        added = [*added, *(self.cell_quality.cells if self.cell_quality else [])]
        taken = {column.name for column in own}
        return own + [c.alias(f"{c.name} (map)") if c.name in taken else c for c in added]

    def _bundle(self) -> SavedModel:
        """What the model file holds."""
        data = self.data
        skips_numbers = data.ids[-1] != str(len(data.ids) - 1)  # As when rows were dropped.
        return bundle(
            self.model,
            self.classes,
            data.preparation,
            data.ids.to_list() if data._has_ids or skips_numbers else None,
            Labels(self.clusters.labels, np.array(self.clusters.names)),
            data.study,
            data.uncorrected if isinstance(data, Corrected) else None,
        )

    def _score(self) -> None:
        """Compute the results now. The answers keep one core busy, and the scores the others."""
        _ = self.space
        with in_background(lambda: (self.duplicates, self.audit, self.islands)):
            _ = self.quality.false_neighbors, self.color_quality, self.growth, self.batches

    @cached_property
    def _inputs(self) -> ScoringInputs:
        return scoring_inputs(self.space, self.embedding, self.classes, self.measurements)

    def _scores(self, inputs: ScoringInputs) -> Quality:
        k = usable_k(self.k, inputs.n_rows)
        batch = self.data.study.get_column("batch", default=None)
        batches = None if batch is None else as_batches(batch, inputs.n_rows)
        return compute_quality(inputs, k, "auto", as_generator(self.random_state), batches)
