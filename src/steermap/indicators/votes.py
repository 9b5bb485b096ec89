"""The leave-one-out vote of a row's nearest labelled rows."""

import numpy as np

from steermap.indicators.subject import nearest_rows
from steermap.neighbors.space import Space
from steermap.neighbors.votes import majority
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array


def cast_votes(space: Space, labels: Labels, k: int, rng: np.random.Generator) -> Array:
    """For each labelled row, the class that its k nearest labelled others vote for."""
    known = np.flatnonzero(labels.known)
    graph = nearest_rows(space if len(known) == space.n_rows else space.subset(known), k)
    ballots = np.where(np.isfinite(graph.distances), labels.codes[known][graph.indices], UNLABELLED)
    votes = np.full(space.n_rows, UNLABELLED, dtype=np.int32)
    votes[known] = majority(ballots, draw_lots(space.n_rows, rng)[known])
    return votes


def draw_lots(n_rows: int, rng: np.random.Generator) -> Array:
    """From a child generator, or labels drawn from the same seed would win or lose every tie."""
    return rng.spawn(1)[0].random(n_rows)
