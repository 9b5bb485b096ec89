"""The leave-one-out vote of a row's nearest labelled rows."""

import numpy as np

from steermap.indicators.inputs import nearest_rows
from steermap.neighbors.space import Space
from steermap.neighbors.votes import draw_tie_breakers, majority
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array


def cast_votes(space: Space, labels: Labels, k: int, rng: np.random.Generator) -> Array:
    """For each labelled row, the class that its k nearest labelled others vote for."""
    known = np.flatnonzero(labels.known)
    graph = nearest_rows(space if len(known) == space.n_rows else space.subset(known), k)
    classes = np.where(np.isfinite(graph.distances), labels.codes[known][graph.indices], UNLABELLED)
    votes = np.full(space.n_rows, UNLABELLED, dtype=np.int32)
    votes[known] = majority(classes, draw_tie_breakers(space.n_rows, rng)[known])
    return votes
