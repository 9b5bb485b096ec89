"""What is found in a data set, whatever its map."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from steermap.analysis.cell_quality import CellQuality
from steermap.analysis.conditions import check_design
from steermap.analysis.votes import Votes, take_votes
from steermap.groups.abundance import Abundance, find_abundance
from steermap.groups.clusters import Clusters, find_clusters
from steermap.groups.gaps import GapTest
from steermap.groups.markers import Features
from steermap.groups.naming import Traits
from steermap.groups.tree import ClusterTree
from steermap.indicators.audit import PERPLEXITY, LabelAudit, audit
from steermap.indicators.duplicates import CopyFinder, texts_follow_rows
from steermap.indicators.inputs import data_space
from steermap.indicators.shares import n_heard
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.search import neighbor_graph
from steermap.neighbors.space import Metric, Space
from steermap.tables.dataset import Dataset
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Measurements

# The neighbours that the report stores for each point. More would clutter the map with lines.
REPORTED_NEIGHBORS = 15
# The columns of a study that are written beside each row.
STUDY_COLUMNS = ("sample", "batch", "condition")


@dataclass(kw_only=True, eq=False, repr=False)
class DataAnalysis:
    """Each result is computed once, when it is first read, and all share one neighbour search."""

    data: Dataset
    title: str
    metric: Metric = "euclidean"
    k: int = 30
    random_state: int = 0
    # The number of clusters that was asked for, if any.
    n_clusters: int | None = None
    # How the map was made.
    settings: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # The pixels of each row, or the path of its picture.
    images: Array | None = None
    # The colours of the classes and the clusters, as `plot` takes them.
    palette: Any = None

    def _reusing(self, **results: Any) -> Self:
        """Take results that are at hand. None is still computed, and False is left out."""
        for name, result in results.items():
            if result is not None:
                vars(self)[name] = None if result is False else result
        return self

    @property
    def classes(self) -> Labels | None:
        """The classes that the map is scored on: the labels, or else those that colour it."""
        return self.data.scored_labels

    @property
    def measurements(self) -> Measurements | None:
        """The numbers that the map is scored on: the target, or else those that colour it."""
        return self.data.scored_values

    @cached_property
    def graph(self) -> NeighborGraph:
        """The nearest neighbours of each row in the data."""
        return shared_graph(self.data, self.metric, self.k)

    @cached_property
    def space(self) -> Space:
        """The data under its metric."""
        return data_space(self.data.X, self.metric, self.graph)

    @cached_property
    def features(self) -> Features | None:
        """The features in their own units, or None if the data came as distances."""
        originals = self.data.originals
        if self.metric == "precomputed" and originals.values is self.data.X:
            return None
        return Features.of(originals.values, originals.names, len(self.data.ids))

    @cached_property
    def gaps(self) -> GapTest:
        """The valley test of any two groups of rows."""
        return GapTest(self.space)

    @cached_property
    def clusters(self) -> Clusters:
        """The groups that the data has, or as many as were asked for."""
        found = find_clusters(self.gaps, self._traits)
        return found if self.n_clusters is None else found.cut(self.n_clusters)

    @cached_property
    def cluster_tree(self) -> ClusterTree:
        """The coarser and finer cuts of the clusters."""
        return ClusterTree.of(self.clusters)

    @cached_property
    def abundance(self) -> Abundance | None:
        """The regions and clusters that differ between the conditions, if there are any."""
        design = check_design(self.data.study)
        return None if design is None else find_abundance(self.space, design, self.clusters)

    @cached_property
    def cell_quality(self) -> CellQuality | None:
        """Each cell's total, genes and mitochondrial share, if the data is raw counts."""
        return CellQuality.of(self.data)

    @property
    def _traits(self) -> Traits:
        features = self.features if self.data.originals.have_names else None
        return Traits(features, self.data.text, self.classes)

    @cached_property
    def audit(self) -> LabelAudit | None:
        """The labels that are probably wrong, or None without labels."""
        if (labels := self.data.labels) is None:
            return None
        # A row without values says nothing of its own label, nor of any other.
        codes = np.where(self.data.blank_rows, UNLABELLED, labels.codes)
        if np.sum(codes != UNLABELLED) < 2:
            return None
        # The audit narrows the graph of its space, so it gets a copy.
        perplexity = min(PERPLEXITY, (len(codes) - 1) / 3)
        return audit(copy(self.space), replace(labels, codes=codes), perplexity, self.duplicates)

    @cached_property
    def duplicates(self) -> pl.DataFrame:
        """The pairs of rows that are exact or near copies."""
        texts = self.data.text
        # A remark beside the measurements says nothing of whether those were copied.
        if texts is not None and not texts_follow_rows(texts, self.space):
            texts = None
        return CopyFinder(self.space, texts, self.data.blank_rows).within()

    @cached_property
    def votes(self) -> Votes | None:
        """The class that each row's neighbours vote for, if a confusion matrix can show it."""
        return take_votes(self.space, self.classes)

    @property
    def notes(self) -> list[str]:
        """What was read and done, in sentences."""
        return [*self.data.notes, *(f"Warning: {text}" for text in self.warnings)]

    @property
    def columns(self) -> list[pl.Series]:
        """The columns that are shown beside the classes, the measurements and the text."""
        data, color = self.data, self.data.color
        columns = [kept for kept in data.kept if data.text is None or kept.name != data.text.name]
        if not any(color is shown for shown in (None, self.classes, self.measurements)):
            columns.insert(0, as_series(color).alias(data._name_of(color)))
        if (change := self.abundance) is not None:
            effect = np.where(change.called, change.effect, np.nan)
            columns.insert(0, pl.Series("abundance_effect", effect, nan_to_null=True))
        return columns

    @property
    def contents(self) -> list[str]:
        """The data's columns that the results hold, for a sender to check."""
        data = self.data
        held = ["the distances" if self.metric == "precomputed" else "the features"]
        held += [data.preparation.id] if data.preparation and data.preparation.id else []
        held += [data._name_of(column) for column in (self.classes, self.measurements) if column]
        held += [] if data.text is None else [data.text.name]
        held += [column.name for column in self.columns]
        return held + ["pictures"] * (self.images is not None)


def shared_graph(data: Dataset, metric: Metric, at_least: int) -> NeighborGraph:
    """Find `at_least` neighbours per row, or more if the audit or the report needs them."""
    labels = data.scored_labels
    width = max(at_least, REPORTED_NEIGHBORS if labels is None else n_heard(PERPLEXITY, labels))
    return neighbor_graph(data.X, min(width, len(data.ids) - 1), metric=metric)


def as_series(column: Any) -> pl.Series:
    if isinstance(column, Labels):
        return pl.Series([*column.classes.tolist(), None]).gather(column.codes)
    return pl.Series(column.values, nan_to_null=True)
