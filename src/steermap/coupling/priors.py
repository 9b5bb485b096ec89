"""Priors on graphs: each turns kernel values K into edge probabilities Q."""

from enum import StrEnum
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import logsumexp

from steermap.validation.matrix import Array
from steermap.validation.parameters import check_choice

PriorName: TypeAlias = Literal["B", "D", "E"]


class Prior(StrEnum):
    BINARY = "B"  # Independent edges: Q = K / (1 + K).
    DEGREE = "D"  # One edge out of each node: Q = K / its row's sum.
    EDGES = "E"  # N edges in all: Q = K / the sum over all pairs.

    @classmethod
    def named(cls, parameter: str, letter: str) -> "Prior":
        return cls(check_choice(parameter, letter, [prior.value for prior in cls]))

    def log_probabilities(self, log_k: Array, log_total: float | None = None) -> Array:
        """ln Q. For EDGES, some of the rows need the `log_total` of K over all of them."""
        match self:
            case Prior.BINARY:
                return -np.logaddexp(0, -log_k)
            case Prior.DEGREE:
                return log_k - logsumexp(log_k, axis=1, keepdims=True)
            case Prior.EDGES:
                return log_k - (logsumexp(log_k) if log_total is None else log_total)

    def chain(self, g: Array, q: Array) -> Array:
        """∂loss/∂ln K, from g = ∂loss/∂ln Q."""
        match self:
            case Prior.BINARY:
                return g * (1 - q)
            case Prior.DEGREE:
                return g - q * g.sum(axis=1, keepdims=True)
            case Prior.EDGES:
                return g - q * g.sum()


_IMPOSSIBLE = {
    "BD": "under B a node may have any number of edges, and D allows exactly one",
    "BE": "under B a graph may have any number of edges, and E allows exactly N",
    "EB": "under E an edge may be drawn twice, and B allows it once",
    "ED": "under E a node may have any number of edges, and D allows exactly one",
}


def check_pair(input_prior: Prior, map_prior: Prior) -> None:
    if reason := _IMPOSSIBLE.get(input_prior + map_prior):
        raise ValueError(
            f"input_prior='{input_prior}' with map_prior='{map_prior}' is undefined, since the "
            f"data's graph must be possible under the map's prior: {reason}. "
            "The defined pairs are D-D, D-E, D-B, B-B and E-E."
        )
