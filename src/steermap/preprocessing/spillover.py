"""Undo the spillover of each dye into the other channels of a flow cytometer."""

import numpy as np

from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

# Beyond this condition number, float32 intensities keep no correct digit.
_MAX_CONDITION = 1e7
# A piece of this many rows stays in the cache.
_PIECE_ROWS = 4096
_SAMPLE_ROWS, _MIN_BRIGHT_ROWS, _BRIGHT_SHARE = 20_000, 10, 0.02
# Weaker spillover is lost in autofluorescence, which reaches a few hundred.
_MIN_COEFFICIENT, _MIN_SPILL = 0.03, 300
# Raw data shows all the predicted spillover or more, and compensated data about none.
_ABSENT_SHARE = 0.3


def unmixing_matrix(spillover: Array) -> Array:
    """Row i of `spillover` is the signal that dye i gives in each channel."""
    if not np.isfinite(spillover).all() or not np.linalg.cond(spillover) < _MAX_CONDITION:
        raise ValueError("the spill matrix cannot be inverted")
    return np.linalg.inv(spillover)


def compensated(values: Array, unmixing: Array) -> Array:
    """Return `values @ unmixing`, summed in order, as the bits from BLAS depend on the batch."""
    result = np.zeros(values.shape)

    def multiply(start: int, stop: int) -> None:
        for channel, weights in zip(values[start:stop].T, unmixing, strict=True):
            result[start:stop] += channel[:, None] * weights

    run_chunks(multiply, len(values), _PIECE_ROWS)
    return result


def look_compensated(values: Array, spillover: Array) -> bool:
    """Whether cells that are bright in a dye mostly lack the spillover that the matrix predicts."""
    sample = values[:: max(len(values) // _SAMPLE_ROWS, 1)]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample) < 2 * _MIN_BRIGHT_ROWS:
        return False
    n_bright = max(int(_BRIGHT_SHARE * len(sample)), _MIN_BRIGHT_ROWS)
    dyes = np.minimum(sample, compensated(sample, unmixing_matrix(spillover)))
    absent = []
    for dye, coefficients in enumerate(spillover):
        bright = np.argsort(dyes[:, dye])[-n_bright:]
        predicted = np.median(dyes[bright, dye]) * coefficients
        # A low quantile, as some of these cells carry the other channel's marker too.
        found = np.quantile(sample[bright], 0.25, axis=0)
        telling = (coefficients >= _MIN_COEFFICIENT) & (predicted >= _MIN_SPILL)
        telling[dye] = False
        absent += list(found[telling] < _ABSENT_SHARE * predicted[telling])
    return sum(absent) > len(absent) / 2
