"""kNN accuracy in the map and in the data, and the class pairs that only the map separates."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steermap.indicators.inputs import ScoringInputs
from steermap.indicators.sampling import Moments, sample_rows
from steermap.indicators.scores import Scores, score_rows
from steermap.neighbors.votes import VOTERS, majority
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

# Accuracies between two classes, where chance is 0.5. The wide gap keeps noise from crossing both.
_PAIR_NEAR_CHANCE, _PAIR_SEPARATED = 0.6, 0.85
# With fewer rows of either class, the pair's accuracy is too noisy to judge.
_MIN_IN_PAIR = 20


@dataclass(frozen=True)
class Accuracy:
    means: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    chance: float | None = None
    parted_classes: list[tuple[Any, Any]] = field(default_factory=list)


def vote_accuracy(
    inputs: ScoringInputs,
    rows: Array,
    scores: Scores,
    tie_breakers: Array,
    rng: np.random.Generator,
) -> Accuracy:
    """Classify `rows` by their neighbours in `scores`. Unlabelled rows are left out."""
    labels = inputs.labels
    if labels is None or labels.known.sum() < 3:
        return Accuracy()
    if not labels.known.all():
        known = np.flatnonzero(labels.known)
        inputs, labels, tie_breakers = inputs.subset(known), labels.take(known), tie_breakers[known]
        rows = sample_rows(len(known), len(rows), len(rows), rng)
        scores = score_rows(inputs, rows, np.array([1]), min(VOTERS, len(known) - 1))

    truth = labels.codes[rows]
    in_map = majority(labels.codes[scores.map_neighbors[:, :VOTERS]], tie_breakers[rows])
    in_data = majority(labels.codes[scores.data_neighbors[:, :VOTERS]], tie_breakers[rows])
    correct = Moments.of(np.column_stack([in_map == truth, in_data == truth]).astype(float))
    names = "knn_accuracy", "data_knn_accuracy"
    errors = correct.standard_error(len(rows) / inputs.n_rows)
    return Accuracy(
        dict(zip(names, correct.mean.tolist(), strict=True)),
        dict(zip(names, errors.tolist(), strict=True)),
        float(labels.counts.max() / inputs.n_rows),
        _parted_classes(labels, truth, in_map, in_data),
    )


def _parted_classes(
    labels: Labels, truth: Array, in_map: Array, in_data: Array
) -> list[tuple[Any, Any]]:
    map_votes = Counter(zip(truth.tolist(), in_map.tolist(), strict=True))
    data_votes = Counter(zip(truth.tolist(), in_data.tolist(), strict=True))
    confused = sorted({(min(pair), max(pair)) for pair in data_votes if pair[0] != pair[1]})
    names = labels.classes.tolist()
    return [
        (names[a], names[b])
        for a, b in confused
        if _pair_accuracy(data_votes, a, b) <= _PAIR_NEAR_CHANCE
        and _pair_accuracy(map_votes, a, b) >= _PAIR_SEPARATED
    ]


def _pair_accuracy(votes: Counter[tuple[int, int]], a: int, b: int) -> float:
    """Return the balanced accuracy on the rows of a and b that are predicted as either."""
    of_a, of_b = votes[a, a] + votes[a, b], votes[b, b] + votes[b, a]
    if min(of_a, of_b) < _MIN_IN_PAIR:
        return np.nan
    return (votes[a, a] / of_a + votes[b, b] / of_b) / 2
