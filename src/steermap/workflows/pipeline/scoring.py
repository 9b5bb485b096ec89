"""Score the map of a table, and audit the table's labels."""

from dataclasses import dataclass
from functools import partial

from steermap.indicators.audit import LabelAudit
from steermap.indicators.quality import Quality, assess
from steermap.neighbors.graph import NeighborGraph
from steermap.tables.dataset import Dataset
from steermap.validation.matrix import Array
from steermap.workflows.cautions import cautions
from steermap.workflows.fitting import as_y
from steermap.workflows.pipeline.hooks import Log
from steermap.workflows.sharing import default_audit
from steermap.workflows.shuffle import ShuffleTestResult
from steermap.workflows.twin import TwinTestResult


@dataclass(frozen=True)
class ScoredMap:
    dataset: Dataset
    positions: Array
    metric: str
    graph: NeighborGraph
    quality: Quality
    audit: LabelAudit | None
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
    X, labels, values = dataset.matrix, dataset.scored_labels, dataset.scored_values
    score = partial(assess, X, positions, k=k, metric=metric, graph=graph, random_state=seed)
    y, kind = as_y(labels, values)
    quality, audit = score(y, target=kind), default_audit(X, labels, metric, graph)
    is_scored = any(dataset.color is column for column in (None, labels, values))
    color_quality = None if is_scored else score(dataset.color)
    return ScoredMap(dataset, positions, metric, graph, quality, audit, color_quality)
