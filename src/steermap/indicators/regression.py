"""How well a row's neighbours predict its value of a continuous target, in the map and the data."""

import numpy as np

from steermap.indicators.inputs import ScoringInputs
from steermap.indicators.sampling import Moments, sample_rows
from steermap.indicators.scores import Scores, score_rows
from steermap.neighbors.votes import VOTERS
from steermap.validation.matrix import Array

R2_SCORES = ("knn_r2", "data_knn_r2")


def neighbor_r2(
    inputs: ScoringInputs, rows: Array, scores: Scores, rng: np.random.Generator
) -> tuple[dict[str, float], dict[str, float]]:
    """Leave-one-out R² for `rows`, whose neighbours `scores` has, and its standard errors.

    Rows without a value are left out. Both results are empty where R² is not defined.
    """
    if inputs.values is None or inputs.values.known.sum() < 3:
        return {}, {}
    known = np.flatnonzero(inputs.values.known)
    values = inputs.values.values[known]
    if len(known) < inputs.n_rows:
        rows = sample_rows(len(known), len(rows), len(rows), rng)
        scores = score_rows(inputs.subset(known), rows, np.array([1]), min(VOTERS, len(known) - 1))
    if np.ptp(values[rows]) == 0:
        return {}, {}

    values = (values - values.mean()) / np.ptp(values)  # So that no square overflows.
    spread = (values[rows] - values[rows].mean()) ** 2
    predicted = [
        values[neighbors[:, :VOTERS]].mean(axis=1)
        for neighbors in (scores.map_neighbors, scores.data_neighbors)
    ]
    residuals = (np.column_stack(predicted) - values[rows, None]) ** 2
    unexplained = residuals.mean(axis=0) / spread.mean()
    # The standard error of a ratio of two means, by the delta method.
    influence = (residuals - unexplained * spread[:, None]) / spread.mean()
    errors = Moments.of(influence).standard_error(len(rows) / len(known))
    return (
        dict(zip(R2_SCORES, (1 - unexplained).tolist(), strict=True)),
        dict(zip(R2_SCORES, errors.tolist(), strict=True)),
    )
