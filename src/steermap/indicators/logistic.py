"""Multinomial logistic regression. Importing scikit-learn's takes longer than this whole fit."""

import numpy as np
from scipy.optimize import minimize

from steermap.validation.matrix import Array

_ABSENT_OFFSET = -1e3  # Gives a class without rows a probability of 0, and a finite logarithm.


def fit_logistic(
    points: Array, codes: Array, trust: Array, n_classes: int, penalty: float, max_steps: int
) -> tuple[Array, Array]:
    """Return weights and offsets, with a row for every class.

    They minimise Σ trust·(-ln p) + penalty·|weights|²/2.
    """
    present, own = np.unique(codes, return_inverse=True)
    if len(present) == 2:  # The two rows mirror each other, so each has half of the usual weights.
        penalty *= 2
    extended = np.c_[points, np.ones(len(points), points.dtype)]
    at, total = np.arange(len(points)), trust.sum()
    shares = (trust / total).astype(points.dtype)
    decay = np.r_[np.full(points.shape[1], penalty / total), 0]

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        rows = flat.reshape(len(present), -1)
        logits = rows.astype(points.dtype) @ extended.T
        logits -= logits.max(axis=0)
        slopes = np.exp(logits)
        sums = slopes.sum(axis=0)
        loss = trust @ (np.log(sums) - logits[own, at]) / total + np.sum(decay * rows**2) / 2
        slopes *= shares / sums
        slopes[own, at] -= shares
        return loss, (slopes @ extended + decay * rows).ravel()

    start = np.zeros(len(present) * extended.shape[1])
    options = {"maxiter": max_steps, "gtol": 1e-4, "ftol": 0}
    found = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options).x
    rows = found.reshape(len(present), -1)
    weights, offsets = np.zeros((n_classes, points.shape[1])), np.full(n_classes, _ABSENT_OFFSET)
    weights[present], offsets[present] = rows[:, :-1], rows[:, -1]
    return weights, offsets
