"""What a row's nearest rows say of it: its class by a vote, or its number by their mean."""

import numpy as np

from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Target

VOTERS = 10


def majority(ballots: Array, lots: Array) -> Array:
    """The commonest class in each row of `ballots`. A row's lot, in [0, 1), settles a tie."""
    ballots = np.sort(ballots, axis=1)
    support = np.zeros(ballots.shape, dtype=np.int32)
    for ballot in ballots.T:
        support += ballots == ballot[:, None]
    support[ballots == UNLABELLED] = 0
    # Tied classes hold equally many ballots, so a fair draw of a ballot is one of a class.
    leading = np.cumsum(support == support.max(axis=1, keepdims=True), axis=1, dtype=np.int32)
    drawn = np.argmax(leading > (lots * leading[:, -1])[:, None], axis=1)
    return ballots[np.arange(len(ballots)), drawn]


def prediction_score(target: Target, rows: Array, neighbors: Array) -> float:
    """The accuracy, or R², with which `neighbors` predict `rows`. A neighbour of -1 is a gap."""
    neighbors = neighbors[:, :VOTERS]
    present = neighbors >= 0
    if isinstance(target, Labels):
        ballots = np.where(present, target.codes[neighbors], UNLABELLED)
        lots = np.random.default_rng(0).spawn(1)[0].random(len(rows))
        return float(np.mean(majority(ballots, lots) == target.codes[rows]))
    values = target.standardized()
    means = np.where(present, values[neighbors], 0).sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    return float(1 - np.mean((means - values[rows]) ** 2))
