"""What principal components leave out of some rows, without making sparse rows dense."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steermap.preprocessing.components import Components
from steermap.validation.matrix import Array, Matrix


@dataclass(frozen=True, repr=False)
class Residuals:
    """Sparse `rows`, less the mean and their part along the axes.

    `limit` is the last component's variance. The training rows had no more in any other direction.
    """

    rows: Matrix
    components: Components
    limit: float

    def mean(self, chosen: Array) -> Array:
        """Return the mean residual of the rows in a mask."""
        centred = chosen / chosen.sum() @ self.rows - self.components.mean
        return centred - self.components.axes @ centred @ self.components.axes

    def along(self, residual: Array) -> Array:
        """Return each row's inner product with a residual, such as a `mean`."""
        return self.rows @ residual - self.components.mean @ residual

    @cached_property
    def squares(self) -> Array:
        """Each residual's squared length."""
        mean, scores = self.components.mean.astype(float), self.components.transform(self.rows)
        centred = self.rows.power(2).sum(axis=1) - 2 * (self.rows @ mean) + mean @ mean
        return np.maximum(centred - np.sum(scores**2, axis=1), 0)
