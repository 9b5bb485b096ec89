"""The fitted steps that follow the choice of columns, and how a model file stores them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.preprocessing.categories import CategoricalRecipe
from steermap.preprocessing.components import Components
from steermap.preprocessing.counts import CountsRecipe
from steermap.preprocessing.cytometry import CytometryRecipe
from steermap.validation.matrix import Array, Matrix

_TRANSFORMERS = {
    "counts": CountsRecipe,
    "cytometry": CytometryRecipe,
    "categories": CategoricalRecipe,
}


@dataclass(kw_only=True)
class Steps:
    """Counts or cytometry come before the scaling. Categories, then components, come after it."""

    counts: CountsRecipe | None = None
    # Whether the training values were counts, so that logged values in new rows are a mistake.
    whole_counts: bool = False
    cytometry: CytometryRecipe | None = None
    categories: CategoricalRecipe | None = None
    # The standard deviation of a typical numeric column, which a column of categories is given.
    category_spread: float = 1.0
    components: Components | None = None

    @property
    def shrinkage(self) -> Array | None:
        """What calibrates the novelty of new rows. Older model files have none."""
        return getattr(self.counts, "shrinkage_", None)

    def with_categories(self, matrix: Matrix, frame: pl.DataFrame, dtype: str) -> Matrix:
        if self.categories is None:
            return matrix
        encoded = np.asarray(self.categories.transform(frame)) * self.category_spread
        return side_by_side(matrix, encoded.astype(dtype, copy=False))

    def reduced(self, matrix: Matrix, dtype: str) -> Matrix:
        if self.components is None:
            return matrix
        return self.components.transform(matrix).astype(dtype, copy=False)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values and arrays. A step is the dictionary of its attributes."""
        return {name: getattr(value, "__dict__", value) for name, value in vars(self).items()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Steps":
        steps = dict(saved)
        for name, transformer in _TRANSFORMERS.items():
            if saved.get(name) is not None:
                steps[name] = transformer()
                vars(steps[name]).update(saved[name])
        if saved.get("components") is not None:
            steps["components"] = Components(**saved["components"])
        return cls(**steps)


def side_by_side(left: Matrix, right: Matrix) -> Matrix:
    """Join two matrices. The result is sparse if `left` is."""
    if sparse.issparse(left):
        return sparse.hstack([left, sparse.csr_array(right)], format="csr")
    return np.hstack([left, right.toarray() if sparse.issparse(right) else right])
