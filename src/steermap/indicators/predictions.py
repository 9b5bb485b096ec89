"""How well neighbours predict a row's class or value, in the map and in the data."""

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

ACCURACIES = ("knn_accuracy", "data_knn_accuracy")
R2_SCORES = ("knn_r2", "data_knn_r2")


@dataclass(frozen=True)
class Predictions:
    """Leave-one-out scores by name, and their standard errors. Undefined ones are left out."""

    means: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    chance: float | None = None
    parted_classes: list[tuple[Any, Any]] = field(default_factory=list)


def vote_accuracy(
    inputs: ScoringInputs, rows: Array, scores: Scores, ties: Array, rng: np.random.Generator
) -> Predictions:
    """Classify `rows` by their neighbours in `scores`. `ties` breaks each row's tied vote."""
    if (labels := inputs.labels) is None or labels.known.sum() < 3:
        return Predictions()
    rows, neighbors = _among(labels.known, inputs, rows, scores, rng)
    codes, ties = labels.codes[labels.known], ties[labels.known]
    in_map, in_data = (majority(codes[each], ties[rows]) for each in neighbors)
    correct = Moments.of((np.column_stack([in_map, in_data]) == codes[rows, None]).astype(float))
    return Predictions(
        _named(ACCURACIES, correct.mean),
        _named(ACCURACIES, correct.standard_error(len(rows) / len(codes))),
        float(labels.counts.max() / len(codes)),
        _parted_classes(labels, codes[rows], in_map, in_data),
    )


def neighbor_r2(
    inputs: ScoringInputs, rows: Array, scores: Scores, rng: np.random.Generator
) -> Predictions:
    """Predict the values of `rows` by the mean of their neighbours in `scores`."""
    if (target := inputs.values) is None or target.known.sum() < 3:
        return Predictions()
    rows, neighbors = _among(target.known, inputs, rows, scores, rng)
    values = target.values[target.known]
    if np.ptp(values[rows]) == 0:
        return Predictions()
    values = (values - values.mean()) / np.ptp(values)  # So that no square overflows.
    spread = (values[rows] - values[rows].mean()) ** 2
    predicted = np.column_stack([values[each].mean(axis=1) for each in neighbors])
    residuals = (predicted - values[rows, None]) ** 2
    unexplained = residuals.mean(axis=0) / spread.mean()
    # The standard error of a ratio of two means, by the delta method.
    influence = (residuals - unexplained * spread[:, None]) / spread.mean()
    errors = Moments.of(influence).standard_error(len(rows) / len(values))
    return Predictions(_named(R2_SCORES, 1 - unexplained), _named(R2_SCORES, errors))


def _among(
    known: Array, inputs: ScoringInputs, rows: Array, scores: Scores, rng: np.random.Generator
) -> tuple[Array, list[Array]]:
    """Return the rows to score, and their voters in the map and the data, among the known rows."""
    if not known.all():
        inputs = inputs.subset(np.flatnonzero(known))
        rows = sample_rows(inputs.n_rows, len(rows), len(rows), rng)
        scores = score_rows(inputs, rows, np.array([1]), min(VOTERS, inputs.n_rows - 1))
    return rows, [scores.map_neighbors[:, :VOTERS], scores.data_neighbors[:, :VOTERS]]


def _named(names: tuple[str, ...], values: Array) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))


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
