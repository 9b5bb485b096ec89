"""Score the map of a table, find its islands, and audit the table's labels."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steermap.analysis.cautions import cautions
from steermap.analysis.fitting import as_y
from steermap.analysis.pipeline.hooks import Log
from steermap.analysis.sharing import default_audit
from steermap.analysis.shuffle import ShuffleTestResult
from steermap.analysis.twin import TwinTestResult
from steermap.groups.islands import Islands, islands
from steermap.indicators.audit import LabelAudit
from steermap.indicators.quality import Quality, assess
from steermap.neighbors.graph import NeighborGraph
from steermap.runtime.background import in_background
from steermap.tables.dataset import Dataset
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array


@dataclass(frozen=True)
class ScoredMap:
    dataset: Dataset
    positions: Array
    metric: str
    graph: NeighborGraph
    quality: Quality
    audit: LabelAudit | None
    islands: Islands
    # The scores of the colour column, if `quality` holds those of a label or target of its kind.
    color_quality: Quality | None = None
    shuffle: ShuffleTestResult | None = None
    twin: TwinTestResult | None = None

    @property
    def cautions(self) -> list[str]:
        return cautions(self.quality, self.shuffle, self.twin)


def score_map(
    dataset: Dataset,
    positions: Array,
    metric: str,
    graph: NeighborGraph,
    k: int,
    seed: int,
    log: Log,
) -> ScoredMap:
    log("Scoring the map.")
    X, labels, values = dataset.X, dataset.scored_labels, dataset.scored_values
    score = partial(assess, X, positions, k=k, metric=metric, graph=graph, random_state=seed)
    y, kind = as_y(labels, values)
    is_scored = any(dataset.color is column for column in (None, labels, values))

    def answer() -> tuple[LabelAudit | None, Islands]:
        audit = default_audit(X, _without_blank_rows(labels, dataset), metric, graph)
        return audit, _find_islands(dataset, positions, metric, graph)

    # The answers keep about one core busy, so the scores use the rest.
    with in_background(answer) as answers:
        quality = score(y, target=kind)
        color_quality = None if is_scored else score(dataset.color)
        _ = quality.false_neighbors  # Measured when first read.
    return ScoredMap(dataset, positions, metric, graph, quality, *answers.result(), color_quality)


def _find_islands(dataset: Dataset, positions: Array, metric: str, graph: NeighborGraph) -> Islands:
    originals = dataset.originals
    is_named = originals.have_names and not dataset.precomputed
    return islands(
        dataset.X,
        positions,
        dataset.text,
        originals.names if is_named else None,
        y=dataset.scored_labels,
        features=originals.values if is_named else None,
        metric=metric,
        graph=graph,
    )


def _without_blank_rows(labels: Labels | None, dataset: Dataset) -> Labels | None:
    """A row without values says nothing of its own label, nor of any other."""
    if labels is None:
        return None
    return replace(labels, codes=np.where(dataset.blank_rows, UNLABELLED, labels.codes))
