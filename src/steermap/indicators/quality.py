"""`assess`: every indicator of a map at one neighbourhood size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from steermap.indicators.accuracy import vote_accuracy
from steermap.indicators.distortions import LazyDistortions, measure_distortions
from steermap.indicators.regression import R2_SCORES, neighbor_r2
from steermap.indicators.sampling import SampleSize, sample_rows
from steermap.indicators.scores import INDICATORS, score_rows
from steermap.indicators.subject import Subject, as_subject, data_space, labels_and_values
from steermap.indicators.votes import draw_lots
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.votes import VOTERS
from steermap.runtime.threads import using_threads
from steermap.validation.labels import as_labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator, check_whole, lowered
from steermap.validation.targets import Measurements

# The scores of a Quality, in the order in which tables show them. R2_SCORES come after these.
SCORES = (*INDICATORS, "knn_accuracy", "data_knn_accuracy")

_USUAL_SAMPLE = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class Quality:
    """How well a map keeps the `k` neighbours of each row. Scores that need labels may be None.

    Attributes:
        trustworthiness: 1 when every neighbour in the map is one in the data.
        continuity: 1 when every neighbour in the data is one in the map.
        between_class_trustworthiness: trustworthiness over pairs of different classes only.
        within_class_continuity: continuity over pairs of one class only.
        recall: the share of neighbours in the data that are neighbours in the map.
        r_nx: recall, rescaled so that a random map scores 0.
        knn_gain: the share of same-class neighbours in the map, less that in the data.
        knn_accuracy: how often the 10 nearest labelled rows in the map vote for a row's class.
        data_knn_accuracy: the same in the data.
        chance_accuracy: the accuracy of always naming the largest class.
        parted_classes: pairs of classes that the map tells apart and the data does not.
        sampled: whether the scores are means over `n_scored` of the `n_rows` rows.
        standard_errors: of each score, by name; 0 unless sampled.
        knn_r2: for a continuous target, the R² of predicting each row's value by the mean of the
            10 nearest other rows in the map that have one.
        data_knn_r2: the same in the data.
    """

    k: int
    trustworthiness: float
    continuity: float
    between_class_trustworthiness: float | None
    within_class_continuity: float | None
    recall: float
    r_nx: float
    knn_gain: float | None
    knn_accuracy: float | None
    data_knn_accuracy: float | None
    chance_accuracy: float | None
    parted_classes: list[tuple[Any, Any]] = field(repr=False)
    n_rows: int
    n_labelled: int = field(repr=False)
    n_scored: int = field(repr=False)
    sampled: bool
    standard_errors: dict[str, float] = field(repr=False)
    knn_r2: float | None = None
    data_knn_r2: float | None = None
    _distortions: LazyDistortions = field(repr=False)

    @property
    def false_neighbors(self) -> Array:
        """For each row: how many times farther, in the data, its map neighbours are than its own.

        1 is perfect. After a sampled `assess`, the first use of this searches for neighbours.
        """
        return self._distortions.get().false_neighbors

    @property
    def missed_neighbors(self) -> Array:
        """For each row: how many times farther, in the map, its data neighbours are than its own.

        1 is perfect. After a sampled `assess`, the first use of this searches for neighbours.
        """
        return self._distortions.get().missed_neighbors

    def to_dict(self) -> dict[str, Any]:
        """Everything but the values for each row, ready for `json.dump`."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        return values | {
            "parted_classes": [[str(name) for name in pair] for pair in self.parted_classes],
            "standard_errors": dict(self.standard_errors),
        }


def assess(
    X: Any,
    Z: Any,
    y: Any = None,
    k: int = 30,
    *,
    target: str | Sequence[str] = "auto",
    metric: Any = "euclidean",
    sample_size: SampleSize = "auto",
    graph: NeighborGraph | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Quality:
    """Score a map from any tool against its data, and return a `Quality`.

    Args:
        X: the data, dense or sparse; or its distances, with `metric="precomputed"`.
        Z: the map, one row for each row of X.
        y: classes, a number for each row, or one column of each; any may be missing. Without
            classes the class scores are None, and without numbers the R² scores are.
        k: how many neighbours of each row matter. It is lowered to N - 2 if need be.
        target: whether y holds "classes" or is "continuous"; a list names each column's kind.
            "auto" takes numbers as continuous if they have many different values, some rare,
            that do not look like class codes.
        metric: the distance in the data. In the map it is Euclidean.
        sample_size: how many rows to score, each against all rows. None scores every row, and
            "auto" does so up to 20,000 rows and takes 2,000 of more.
        graph: neighbours in the data, if known. They save a search for the values for each row
            when the scores are sampled; the scores themselves always use exact distances.
        random_state: seeds the sample, and the draw that settles a tied vote.
        n_jobs: threads; all cores by default.
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        labels, values = labels_and_values(y, space.n_rows, target)
        guessed = target == "auto" and labels is None and not isinstance(y, Measurements)
        if guessed and values and np.all(values.values[values.known] % 1 == 0):
            labels = as_labels(values.values, space.n_rows)  # They may be class codes after all.
        subject = as_subject(space, Z, labels, values)
        k = usable_k(k, subject.n_rows)
        return assess_subject(subject, k, sample_size, as_generator(random_state), n_jobs)


def usable_k(k: int, n_rows: int) -> int:
    """At N - 1 every map is perfect, and no indicator is defined."""
    return lowered("k", check_whole("k", k), n_rows - 2, n_rows)


def assess_subject(
    subject: Subject, k: int, size: SampleSize, rng: np.random.Generator, n_jobs: int | None = None
) -> Quality:
    n_rows, labels = subject.n_rows, subject.labels
    lots = draw_lots(n_rows, rng)
    rows = sample_rows(n_rows, size, _USUAL_SAMPLE, rng)
    scores = score_rows(subject, rows, np.array([k]), max(k, min(VOTERS, n_rows - 1)))
    accuracy = vote_accuracy(subject, rows, scores, lots, rng)
    r2, r2_errors = neighbor_r2(subject, rows, scores, rng)

    if len(rows) < n_rows:
        distortions = LazyDistortions.by_search(subject, k, n_jobs)
    else:
        neighbors = scores.data_neighbors[:, :k], scores.map_neighbors[:, :k]
        distortions = LazyDistortions(measure_distortions(subject, *neighbors))

    means: dict[str, Any] = dict.fromkeys(SCORES + R2_SCORES)
    means |= _defined(scores.means) | accuracy.means | r2
    return Quality(
        k=k,
        **means,
        chance_accuracy=accuracy.chance,
        parted_classes=accuracy.parted_classes,
        n_rows=n_rows,
        n_labelled=0 if labels is None else int(labels.known.sum()),
        n_scored=len(rows),
        sampled=len(rows) < n_rows,
        standard_errors=_defined(scores.errors) | accuracy.errors | r2_errors,
        _distortions=distortions,
    )


def _defined(values: dict[str, Array]) -> dict[str, float]:
    return {name: float(value) for name, (value,) in values.items() if math.isfinite(value)}
