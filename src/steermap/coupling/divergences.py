"""Divergences between the data's edge probabilities P and the map's Q.

Each takes ln P and ln Q for some rows, and gives every pair's loss and g = ∂loss/∂ln Q.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from steermap.validation.labels import UNLABELLED
from steermap.validation.matrix import Array

WITHIN, BETWEEN, UNKNOWN = range(3)


@dataclass(frozen=True)
class KullbackLeibler:
    """P ln(P/Q): the cross-entropy, less the part that no map can change."""

    def terms(self, log_p: Array, log_q: Array, rows: Array) -> tuple[Array, Array]:
        p = np.exp(log_p)
        return p * (log_p - log_q), -p


@dataclass(frozen=True)
class Bernoulli:
    """-[P ln Q + γ(1 - P) ln(1 - Q)] for each of a pair's `draws`, with γ the `repulsion`."""

    repulsion: float
    draws: int = 1

    def terms(self, log_p: Array, log_q: Array, rows: Array) -> tuple[Array, Array]:
        p, absent = np.exp(log_p), -np.expm1(log_q)
        push, share = self.repulsion * (1 - p), self.draws / 2  # A pair is met from both ends.
        loss = -p * log_q - push * np.log(absent)
        return share * loss, share * (push * np.exp(log_q) / absent - p)


@dataclass(frozen=True)
class NeRVDivergence:
    """NeRV's divergence, a mix of KL in both directions.

    It is missed·D(P, Q) + false·D(Q, P), where D(u, v) = u ln(u/v) + v - u.
    `weights` has a row (missed, false) for pairs WITHIN a class, BETWEEN classes, and with an
    UNKNOWN label. `codes` are the points' classes.
    """

    weights: Array
    codes: Array

    @classmethod
    def steered(cls, tau: float, epsilon: float, codes: Array) -> "NeRVDivergence":
        missed = np.array([tau + epsilon, tau - epsilon, tau])
        return cls(np.column_stack([missed, 1 - missed]), codes)

    @classmethod
    def blind(cls, tau: float, n_rows: int) -> "NeRVDivergence":
        return cls.steered(tau, 0, np.full(n_rows, UNLABELLED, np.int32))

    @classmethod
    def ablated(cls, weights: Array, codes: Array) -> "NeRVDivergence":
        within, between = np.reshape(weights, (2, 2)) / 2
        return cls(np.array([within, between, (within + between) / 2]), codes)

    def take(self, rows: Array) -> "NeRVDivergence":
        return replace(self, codes=self.codes[rows])

    def pair_weights(self, rows: Array, others: Array) -> tuple[Array, Array]:
        """The weights on missed and on false neighbours, for row numbers that broadcast."""
        own, other = self.codes[rows], self.codes[others]
        kinds = np.where(own == other, WITHIN, BETWEEN)
        kinds[(own == UNLABELLED) | (other == UNLABELLED)] = UNKNOWN
        return self.weights[:, 0][kinds], self.weights[:, 1][kinds]

    def terms(self, log_p: Array, log_q: Array, rows: Array) -> tuple[Array, Array]:
        missed, false = self.pair_weights(rows[:, None], np.arange(len(self.codes)))
        p, q, log_ratio = np.exp(log_p), np.exp(log_q), log_q - log_p
        loss = missed * (q - p - p * log_ratio) + false * (p - q + q * log_ratio)
        return loss, missed * (q - p) + false * q * log_ratio


Divergence: TypeAlias = KullbackLeibler | Bernoulli | NeRVDivergence
