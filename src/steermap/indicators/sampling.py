"""The sample of rows that is scored, and the standard error of a mean over it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from steermap.validation.matrix import Array
from steermap.validation.parameters import check_whole

SampleSize: TypeAlias = int | Literal["auto"] | None

# Scoring every row takes time in proportion to N², which is a few seconds at this size.
MAX_EXACT_ROWS = 20_000


def check_sample_size(size: SampleSize) -> None:
    if isinstance(size, str) and size != "auto":
        raise ValueError(f'sample_size must be "auto", None or a number of rows; got {size!r}')
    if size not in ("auto", None):
        check_whole("sample_size", size, least=2)


def sample_rows(n_rows: int, size: SampleSize, default: int, rng: np.random.Generator) -> Array:
    """Return sorted row numbers: all, or a sample. "auto" samples `default` rows of large data."""
    check_sample_size(size)
    if size == "auto":
        size = default if n_rows > MAX_EXACT_ROWS else None
    if size is None or size >= n_rows:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False))


@dataclass(frozen=True)
class Moments:
    """Running sums over rows. NaN values are left out."""

    count: Array
    total: Array
    squares: Array

    @classmethod
    def of(cls, values: Array) -> "Moments":
        missing = np.isnan(values)
        if missing.any():
            values = np.where(missing, 0.0, values)
        return cls(
            len(values) - missing.sum(axis=0),
            values.sum(axis=0),
            np.einsum("i...,i...->...", values, values),
        )

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count, self.total + other.total, self.squares + other.squares
        )

    @property
    def mean(self) -> Array:
        return self.total / np.where(self.count > 0, self.count, np.nan)

    def standard_error(self, share_sampled: float) -> Array:
        """The standard error of the mean, sampling without replacement: 0 for all rows."""
        scatter = np.maximum(self.squares - self.total * self.mean, 0.0)
        pairs = np.maximum(self.count * (self.count - 1.0), 1.0)
        return np.sqrt((1 - share_sampled) * scatter / pairs)
