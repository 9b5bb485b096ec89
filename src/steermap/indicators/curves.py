"""`curves`: the indicators at every scale, from the nearest neighbour to the whole data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steermap.indicators.sampling import SampleSize, sample_rows
from steermap.indicators.scores import INDICATORS, score_rows
from steermap.indicators.subject import Subject, as_subject, data_space
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator

_USUAL_SAMPLE = 1000
_QUICK_PAIRS = 16_000_000
_EVERY_SIZE_UP_TO, _STEP = 1000, 1.01


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves:
    """The indicators of a `Quality`, as arrays along `k`. Those that need labels may be None.

    Attributes:
        k: neighbourhood sizes from 1 to N - 2: each one up to 1,000, then steps of 1%, with
            N // 4 and N // 2 among them.
        auc: by name, the mean of each curve over all k, weighted by 1/k.
        sampled: whether the curves are means over `n_scored` of the `n_rows` rows.
        standard_errors: by name, along `k`; 0 unless sampled.
    """

    k: Array = field(repr=False)
    trustworthiness: Array = field(repr=False)
    continuity: Array = field(repr=False)
    between_class_trustworthiness: Array | None = field(repr=False)
    within_class_continuity: Array | None = field(repr=False)
    recall: Array = field(repr=False)
    r_nx: Array = field(repr=False)
    knn_gain: Array | None = field(repr=False)
    auc: dict[str, float]
    n_rows: int
    n_scored: int = field(repr=False)
    sampled: bool
    standard_errors: dict[str, Array] = field(repr=False)

    def at(self, k: int) -> dict[str, float]:
        """Each indicator at one size, interpolated if that falls between two of `self.k`."""
        if not 1 <= k <= self.k[-1]:
            raise ValueError(f"k must be from 1 to {self.k[-1]}; got {k!r}")
        return {name: float(np.interp(k, self.k, getattr(self, name))) for name in self.auc}


def curves(
    X: Any,
    Z: Any,
    y: Any = None,
    *,
    metric: Any = "euclidean",
    sample_size: SampleSize = "auto",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Curves:
    """Score a map from any tool at every neighbourhood size, and return `Curves`.

    The arguments are those of `assess`. Above 20,000 rows, `sample_size="auto"` scores 1,000.
    """
    with using_threads(n_jobs):
        subject = as_subject(data_space(X, metric, None), Z, y)
        return subject_curves(subject, sample_size, as_generator(random_state))


def quick_sample(n_rows: int, fewest: int = _USUAL_SAMPLE) -> int:
    """How many rows to score for a figure. Each is ranked against all others, so they are few."""
    return max(fewest, _QUICK_PAIRS // n_rows)


def subject_curves(subject: Subject, size: SampleSize, rng: np.random.Generator) -> Curves:
    rows = sample_rows(subject.n_rows, size, _USUAL_SAMPLE, rng)
    sizes = _sizes(subject.n_rows)
    scores = score_rows(subject, rows, sizes)
    means: dict[str, Any] = dict.fromkeys(INDICATORS) | scores.means
    return Curves(
        k=sizes,
        **means,
        auc={name: _area(sizes, curve) for name, curve in scores.means.items()},
        n_rows=subject.n_rows,
        n_scored=len(rows),
        sampled=len(rows) < subject.n_rows,
        standard_errors=scores.errors,
    )


def _sizes(n_rows: int) -> Array:
    largest = n_rows - 2
    steps = np.exp(np.arange(np.log(_EVERY_SIZE_UP_TO), np.log(largest), np.log(_STEP)))
    every = np.arange(1, _EVERY_SIZE_UP_TO + 1)
    sizes = np.concatenate([every, np.rint(steps), [n_rows // 4, n_rows // 2, largest]])
    return np.unique(sizes.clip(1, largest)).astype(np.int64)


def _area(sizes: Array, curve: Array) -> float:
    defined = np.isfinite(curve)  # The kNN gain is not, while no row has a labelled neighbour.
    if not defined.any():
        return np.nan
    every = np.arange(sizes[defined][0], sizes[-1] + 1)
    return float(np.average(np.interp(every, sizes[defined], curve[defined]), weights=1 / every))
