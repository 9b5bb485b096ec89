"""Tell counts from pixels, ratings and other whole numbers, by their values alone."""

from typing import Literal

import numpy as np
from scipy import sparse

from steermap.neighbors.metrics import BOOLEAN_METRICS
from steermap.preprocessing.rows import choose_rows
from steermap.validation.matrix import Array, Matrix, to_dense

# Whoever names one of these compares the counts themselves, and not their components.
METRICS_OF_COUNTS = ("braycurtis", "hellinger", "symmetric_kl", "hamming", *BOOLEAN_METRICS)

_SAMPLED_VALUES, _MIN_SAMPLED_ROWS = 1 << 20, 50
# Salmon and RSEM split only the ambiguous reads, so many of their counts stay whole. Of
# measurements to one decimal place, a tenth are whole.
_MIN_WHOLE_SHARE = 0.25
_MAX_LOGGED = 20  # log2 of a million.
# Under the first width a row's total says little. From the second, a table of measurements is
# unusual, and from the third it is rare.
_MIN_COLUMNS, _MANY_COLUMNS, _WIDE = 5, 20, 100
_MIN_DOUBTFUL_COLUMNS = 8
_SMALL_COUNT = 30  # Some counts are this small. Intensities, prices and areas seldom are.
_MIN_TAIL = 3  # The largest count is over this multiple of the median one.


def are_counts(matrix: Matrix) -> bool:
    """Whether the values could be counts: none is negative, and they are whole or estimated."""
    sample = _sample(matrix)
    return bool(sample.any() and sample.min() >= 0 and _whole_share(sample) >= _MIN_WHOLE_SHARE)


def are_logged(matrix: Matrix) -> bool:
    """Whether the values are small fractions, as counts are after a logarithm."""
    sample = _sample(matrix)
    return bool(0 < sample.max(initial=0) < _MAX_LOGGED and _whole_share(sample) < _MIN_WHOLE_SHARE)


def are_gene_counts(matrix: Matrix) -> bool:
    """For columns that are said to be genes, only a clear upper limit speaks against counts."""
    return are_counts(matrix) and _share_at_ceiling(_sample(matrix), 0) < 0.05


def judge_counts(matrix: Matrix) -> Literal["counts", "unclear", "other"]:
    """Say whether a table of unknown origin holds counts."""
    if matrix.shape[1] < _MIN_COLUMNS or not are_counts(matrix):
        return "other"
    sample = _sample(matrix)
    sample = sample[sample.any(axis=1)][:, sample.any(axis=0)]
    positive, width = sample[sample > 0], sample.shape[1]
    if (
        min(sample.shape) < 3
        # A stray cell, or a column of ages among the answers, does not set the scale.
        or _share_at_ceiling(sample, min(2, width // 8)) >= 0.01
        or positive.max() <= _MIN_TAIL * np.median(positive)
        or np.quantile(positive, 0.01) > _SMALL_COUNT
        or _has_measurements(sample)
    ):
        return "other"
    if width >= _WIDE:
        return "counts"
    has_many, follow_total = width >= _MANY_COLUMNS, _follow_the_total(sample)
    if has_many + follow_total + _has_counting_noise(sample) >= 2:
        return "counts"
    return "unclear" if has_many or (follow_total and width >= _MIN_DOUBTFUL_COLUMNS) else "other"


def _sample(matrix: Matrix) -> Array:
    """Return some rows as a dense array, with zero for a missing value."""
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
    size = max(_SAMPLED_VALUES // max(matrix.shape[1], 1), _MIN_SAMPLED_ROWS)
    rows = matrix[choose_rows(matrix.shape[0], size)]
    if sparse.issparse(rows):  # Hashed features may have millions of empty columns.
        rows = rows[:, np.unique(rows.indices)]
    return np.nan_to_num(to_dense(rows, np.float64), posinf=0, neginf=0)


def _whole_share(sample: Array) -> float:
    positive = sample[sample > 0]
    return float(np.mean(positive % 1 == 0)) if len(positive) else 1.0


def _share_at_ceiling(sample: Array, n_odd_columns: int) -> float:
    """Pixels, ratings and binary values pile up at the top of their scale. Counts thin out."""
    ceiling = np.sort(sample.max(axis=0))[-1 - n_odd_columns]
    n_near = np.sum((sample > 0.9 * ceiling) & (sample <= ceiling))
    return float(n_near / np.sum(sample > 0)) if n_near >= 10 else 0.0


def _has_measurements(sample: Array) -> bool:
    """Whether more than a few columns vary less than counts must, or are seldom whole."""
    width = sample.shape[1]
    sample = sample[:, sample.mean(axis=0) >= 0.25]  # Rarer events look alike in any table.
    # A count's variance is at least its mean, to within three standard errors.
    least = min(0.75, 1 - 3 * np.sqrt(2 / len(sample)))
    is_steady = sample.var(axis=0, ddof=1) < least * sample.mean(axis=0)
    has_fractions = np.any(sample % 1 > 0, axis=0)
    is_continuous = has_fractions & (_whole_share(sample[:, has_fractions]) < _MIN_WHOLE_SHARE)
    return bool(np.sum(is_steady | is_continuous) > max(0.1 * sample.shape[1], 0.01 * width))


def _follow_the_total(sample: Array) -> bool:
    """Whether a typical column rises with the sum of the others, as it does with depth."""
    own, others = np.sqrt(sample), np.sqrt(sample.sum(axis=1, keepdims=True) - sample)
    own, others = own - own.mean(axis=0), others - others.mean(axis=0)
    spreads = own.std(axis=0) * others.std(axis=0)
    return bool(np.mean(np.mean(own * others, axis=0) > 0.25 * spreads) > 0.5)


def _has_counting_noise(sample: Array) -> bool:
    """Whether the Pearson residuals have about Poisson's variance, 1, in most directions."""
    expected = np.outer(sample.sum(axis=1), sample.sum(axis=0) / sample.sum())
    singular = np.linalg.svd((sample - expected) / np.sqrt(expected), compute_uv=False)
    return bool(0.4 < np.median(singular**2) / max(sample.shape) < 2.5)
