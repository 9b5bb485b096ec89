"""How likely each label is to be wrong, by the row's neighbours and by a linear classifier.

The neighbours' share of a class is 0 for many rows, so it cannot rank the worst of them. The
classifier's odds go on falling, but it cannot follow curved classes. Together they do both.
"""

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from steermap.indicators.shares import Shares
from steermap.neighbors.space import Space, rows_per_block
from steermap.runtime.threads import run_chunks
from steermap.spectral.principal import leading_coordinates
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array

_AXES = 128
_TRAINING_ROWS = 15_000
_MAX_CELLS = 5_000_000  # Training rows times classes. Beyond this, the neighbours judge alone.
# scikit-learn's C times √N, for rows of length 1. It is too cautious to learn a wrong label.
_INVERSE_PENALTY = 700.0
# The default tolerance takes twice the steps, and ranks no better. The limit is never near.
_TOLERANCE, _MAX_STEPS = 5e-4, 1000
# A label counts in training by its share of the neighbours against the strongest other class's.
# That does the work of cross-validation in a fifth of the time.
_FULL_TRUST, _MIN_TRUST = 0.5, 0.02
_RIVAL_WEIGHT, _OWN_WEIGHT, _MIN_SHARE = 4.0, 0.15, 0.003
_EVEN_ODDS, _ODDS_UNIT = 4.5, 2.0  # The evidence that gives a score of 0.5, and that adds 0.25.


def error_scores(space: Space, labels: Labels, shares: Shares) -> tuple[Array, Array]:
    """Return each label's error score, and the confidence in each suggestion."""
    margins, chances = _classify(space, labels, shares)
    by_neighbors = _RIVAL_WEIGHT * shares.rival - _OWN_WEIGHT * np.log(shares.own + _MIN_SHARE)
    evidence = (margins + by_neighbors - _EVEN_ODDS) / _ODDS_UNIT
    # The classifier neglects small classes, so it cannot overrule the neighbours by itself.
    is_backed = shares.own >= shares.rival
    scores = squashed(np.where(is_backed, -np.logaddexp(0, -4 * evidence) / 4 - 1e-9, evidence))
    confidence = np.where(shares.suggested == UNLABELLED, np.nan, (shares.strongest + chances) / 2)
    return np.where(labels.known, scores, np.nan), confidence


def squashed(values: Array) -> Array:
    """Map numbers to the range from 0 to 1, so slowly that no two large ones become equal."""
    return 0.5 + np.arctan(values) / np.pi


def _classify(space: Space, labels: Labels, shares: Shares) -> tuple[Array, Array]:
    """Return the log odds of the likeliest other class, and the suggestion's probability."""
    rows = _training_rows(labels)
    n_classes = len(np.unique(labels.codes[rows]))
    can_learn = 2 <= n_classes <= len(rows) / 2
    if not can_learn or len(rows) * n_classes > _MAX_CELLS or not space.has_all_pairs:
        return np.log((shares.rival + _MIN_SHARE) / (shares.own + _MIN_SHARE)) / 2, shares.strongest
    points = leading_coordinates(space, _AXES)
    support = (shares.own + 1e-9) / (shares.own + shares.rival + 1e-9)
    trust = np.clip(support / _FULL_TRUST, _MIN_TRUST, 1)
    # Scaling the weights sets the penalty, whose parameter scikit-learn renames in 1.10.
    weights = trust[rows] * _INVERSE_PENALTY / len(rows) ** 0.5
    model = LogisticRegression(tol=_TOLERANCE, max_iter=_MAX_STEPS)
    model.fit(points[rows], labels.codes[rows], weights)
    own, suggested = np.searchsorted(model.classes_, [labels.codes, shares.suggested])

    def work(start: int, stop: int) -> Array:
        logits, at = model.decision_function(points[start:stop]), np.arange(stop - start)
        logs = log_softmax(np.c_[0 * logits, logits] if n_classes == 2 else logits, axis=1)
        given, chances = logs[at, own[start:stop]], np.exp(logs[at, suggested[start:stop]])
        logs[at, own[start:stop]] = -np.inf
        return np.array([logs.max(axis=1) - given, chances])

    margins, chances = np.hstack(run_chunks(work, len(points), rows_per_block(n_classes)))
    return margins, chances


def _training_rows(labels: Labels) -> Array:
    """Return a sample of the labelled rows, which has some of every class."""
    known = np.random.default_rng(0).permutation(np.flatnonzero(labels.known))
    firsts = np.unique(labels.codes[known], return_index=True)[1]
    return np.union1d(known[:_TRAINING_ROWS], known[firsts])
