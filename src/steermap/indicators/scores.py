"""From ranks to the indicators, at any set of neighbourhood sizes, in blocks of rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Literal, TypeAlias, get_args

import numpy as np

from steermap.indicators.inputs import ScoringInputs
from steermap.indicators.ranks import Ranker
from steermap.indicators.sampled_ranks import SampledRanker
from steermap.indicators.sampling import Moments
from steermap.neighbors.votes import row_knn_gains
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_chunks
from steermap.validation.labels import UNLABELLED
from steermap.validation.matrix import Array

Indicator: TypeAlias = Literal[
    "trustworthiness",
    "continuity",
    "between_class_trustworthiness",
    "within_class_continuity",
    "recall",
    "r_nx",
    "knn_gain",
]
INDICATORS: tuple[Indicator, ...] = get_args(Indicator)
_NEED_LABELS = ("between_class_trustworthiness", "within_class_continuity", "knn_gain")

# Fixed, so that sums are added in the same order at any thread count.
_MAX_TASKS = 64
_MAX_RANKED_ROWS, MAX_ESTIMATED_WIDTH = 50_000, 1000


@dataclass(frozen=True)
class Scores:
    """One value for each size, by indicator; and the first neighbours of each scored row."""

    means: dict[str, Array]
    errors: dict[str, Array]
    data_neighbors: Array
    map_neighbors: Array


def estimates_ranks(inputs: ScoringInputs, rows: Array) -> bool:
    """Whether `rows` are a sample of so many that a second sample gives their far ranks."""
    is_large = inputs.n_rows > max(_MAX_RANKED_ROWS, len(rows))
    return is_large and inputs.data.metric != "precomputed"


def score_rows(inputs: ScoringInputs, rows: Array, sizes: Array, n_neighbors: int = 0) -> Scores:
    """Average over `rows` at each of the increasing `sizes`; keep `n_neighbors` of each row."""
    n_rows, labels = inputs.n_rows, inputs.labels
    codes = np.full(n_rows, UNLABELLED, np.int32) if labels is None else labels.codes
    sides, width = (inputs.data, inputs.layout), max(int(sizes[-1]), n_neighbors)
    is_estimated = estimates_ranks(inputs, rows) and width <= MAX_ESTIMATED_WIDTH
    ranker = SampledRanker(*sides, width, rows) if is_estimated else Ranker(*sides, width)
    data_neighbors, map_neighbors = np.empty((2, len(rows), n_neighbors), dtype=np.int32)

    def score_blocks(chunk: slice) -> Iterator[Moments]:
        for part, ranks in ranker.blocks(rows[chunk]):
            data_neighbors[chunk][part] = ranks.data_neighbors[:, :n_neighbors]
            map_neighbors[chunk][part] = ranks.map_neighbors[:, :n_neighbors]
            own_codes = codes[rows[chunk][part]]
            values = np.empty((len(own_codes), len(INDICATORS), len(sizes)))
            _grow_neighborhoods(*ranks, codes, own_codes, sizes, values)
            yield Moments.of(values)

    def score_chunk(start: int, stop: int) -> Moments:
        return reduce(add, score_blocks(slice(start, stop)))

    chunk = ranker.batch * math.ceil(len(rows) / (ranker.batch * _MAX_TASKS))
    moments = reduce(add, run_chunks(score_chunk, len(rows), chunk))
    means, errors = moments.mean, moments.standard_error(len(rows) / n_rows)
    defined: dict[str, int] = {
        name: index
        for index, name in enumerate(INDICATORS)
        if labels is not None or name not in _NEED_LABELS
    }
    return Scores(
        {name: means[index] for name, index in defined.items()},
        {name: errors[index] for name, index in defined.items()},
        data_neighbors,
        map_neighbors,
    )


@compiled
def _grow_neighborhoods(
    data_neighbors: Array,
    their_map_ranks: Array,
    map_neighbors: Array,
    their_data_ranks: Array,
    codes: Array,
    own_codes: Array,
    sizes: Array,
    values: Array,
) -> None:
    """Let k grow by one at a time, so that every size together costs one pass over a row.

    A false or missed neighbour costs its rank less k. At each step every such neighbour gets
    cheaper by 1, and one new neighbour enters from each space.
    """
    n_others = len(codes) - 1
    for i in range(len(own_codes)):
        n_false = n_false_between = n_missed_within = 0  # As many are missed as are false.
        false = missed = false_between = missed_within = 0
        slot = 0
        for k in range(1, sizes[-1] + 1):
            map_rank, data_rank = their_map_ranks[i, k - 1], their_data_ranks[i, k - 1]
            true_same, true_other = _same_or_other_class(
                own_codes[i], codes[data_neighbors[i, k - 1]]
            )
            shown_same, shown_other = _same_or_other_class(
                own_codes[i], codes[map_neighbors[i, k - 1]]
            )

            false += max(0, data_rank - k) - n_false
            missed += max(0, map_rank - k) - n_false
            false_between += shown_other * max(0, data_rank - k) - n_false_between
            missed_within += true_same * max(0, map_rank - k) - n_missed_within
            n_false += int(data_rank > k) - int(map_rank < k)
            n_false_between += shown_other * (data_rank > k) - true_other * (map_rank < k)
            n_missed_within += true_same * (map_rank > k) - shown_same * (data_rank < k)

            if k == sizes[slot]:
                worst, recall = _worst_cost(k, len(codes)), (k - n_false) / k
                values[i, 0, slot] = 1 - false / worst
                values[i, 1, slot] = 1 - missed / worst
                values[i, 2, slot] = 1 - false_between / worst
                values[i, 3, slot] = 1 - missed_within / worst
                values[i, 4, slot] = recall
                values[i, 5, slot] = (n_others * recall - k) / (n_others - k)
                slot += 1
        row_knn_gains(own_codes[i], codes, data_neighbors[i], map_neighbors[i], sizes, values[i, 6])


@inline
def _same_or_other_class(own: int, other: int) -> tuple[int, int]:
    """Whether two rows have the same class, and different classes. Neither, if unlabelled."""
    known = (own != UNLABELLED) & (other != UNLABELLED)
    return int(known & (own == other)), int(known & (own != other))


@inline
def _worst_cost(k: int, n_rows: int) -> float:
    """What a row costs when its k neighbours are as wrong as they can be."""
    if 2 * k < n_rows:
        return k * (2 * n_rows - 3 * k - 1) / 2
    return (n_rows - k) * (n_rows - k - 1) / 2
