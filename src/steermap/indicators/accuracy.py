"""kNN accuracy in the map and in the data, and the classes on which the two disagree."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steermap.indicators.sampling import Moments, sample_rows
from steermap.indicators.scores import Scores, score_rows
from steermap.indicators.subject import Subject
from steermap.neighbors.votes import VOTERS, majority
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

# Between two classes, chance is 0.5. A verdict needs this many rows of each.
_PAIR_NEAR_CHANCE, _PAIR_PARTED, _FEWEST_IN_PAIR = 0.6, 0.85, 20


@dataclass(frozen=True)
class Accuracy:
    means: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    chance: float | None = None
    parted_classes: list[tuple[Any, Any]] = field(default_factory=list)


def vote_accuracy(
    subject: Subject, rows: Array, scores: Scores, lots: Array, rng: np.random.Generator
) -> Accuracy:
    """Hold the vote for `rows`, whose neighbours `scores` has. Unlabelled rows take no part."""
    labels = subject.labels
    if labels is None or labels.known.sum() < 3:
        return Accuracy()
    if not labels.known.all():
        known = np.flatnonzero(labels.known)
        subject, labels, lots = subject.subset(known), labels.take(known), lots[known]
        rows = sample_rows(len(known), len(rows), len(rows), rng)
        scores = score_rows(subject, rows, np.array([1]), min(VOTERS, len(known) - 1))

    truth = labels.codes[rows]
    in_map = majority(labels.codes[scores.map_neighbors[:, :VOTERS]], lots[rows])
    in_data = majority(labels.codes[scores.data_neighbors[:, :VOTERS]], lots[rows])
    right = Moments.of(np.column_stack([in_map == truth, in_data == truth]).astype(float))
    names = "knn_accuracy", "data_knn_accuracy"
    errors = right.standard_error(len(rows) / subject.n_rows)
    return Accuracy(
        dict(zip(names, right.mean.tolist(), strict=True)),
        dict(zip(names, errors.tolist(), strict=True)),
        float(labels.counts.max() / subject.n_rows),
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
        and _pair_accuracy(map_votes, a, b) >= _PAIR_PARTED
    ]


def _pair_accuracy(votes: Counter[tuple[int, int]], a: int, b: int) -> float:
    """Among rows of the two classes that were taken for either, with the classes weighed alike."""
    of_a, of_b = votes[a, a] + votes[a, b], votes[b, b] + votes[b, a]
    if min(of_a, of_b) < _FEWEST_IN_PAIR:
        return np.nan
    return (votes[a, a] / of_a + votes[b, b] / of_b) / 2
