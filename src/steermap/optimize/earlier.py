"""An earlier map that a fit stays near, and the springs that hold rows to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from steermap.validation.matrix import Array, without_mask
from steermap.validation.parameters import check_range

DEFAULT_HOLD = 0.5
_FLAT = 1e-3  # An axis that is this much shorter than the longest shows nothing.


@dataclass(frozen=True)
class EarlierMap:
    """`positions` has a row of NaN for each row that is free. `hold` is from 0 to 1 (fixed)."""

    positions: Array
    hold: float
    # Set if the model itself made the map, which then has the right size for its loss.
    is_own: bool = False
    steering: float | None = None  # The strength of the label prior, if it is known.

    @classmethod
    def checked(cls, like: Any, hold: float, shape: tuple[int, int]) -> "EarlierMap | None":
        """Return None if `like` gives no row a position."""
        hold = check_range("hold", hold, most=1)
        if like is None:
            return None
        if np.shape(like) != shape:
            raise ValueError(
                f"like must have the shape {shape}: a position for each row of X, in its order, "
                f"and NaN for a new row. It has the shape {np.shape(like)}."
            )
        positions = check_array(
            without_mask(like), dtype=np.float64, ensure_all_finite="allow-nan", input_name="like"
        )
        is_free = np.isnan(positions).any(axis=1)
        if is_free.all():
            return None
        _check_extent(positions[~is_free])
        return cls(np.where(is_free[:, None], np.nan, positions), hold)

    @cached_property
    def is_held(self) -> Array:
        return ~np.isnan(self.positions[:, 0])

    @cached_property
    def centre(self) -> Array:
        return self.positions[self.is_held].mean(axis=0)

    @cached_property
    def radius(self) -> float:
        """The root mean square distance of the rows from their centre."""
        return float(np.sqrt(self.positions[self.is_held].var(axis=0).sum()))

    def moved(self, positions: Array) -> Array:
        """How far each row is from its earlier place, over the radius. It is NaN for a free row."""
        return np.linalg.norm(positions - self.positions, axis=1) / (self.radius or 1)


def _check_extent(positions: Array) -> None:
    """Rows that are held at a point or on a line could not spread out."""
    spreads = np.linalg.svd(positions - positions[0], compute_uv=False)
    n_axes = int(np.sum(spreads > _FLAT * spreads[0]))
    if n_axes < positions.shape[1]:
        found = {0: "no extent", 1: "only one dimension"}.get(n_axes, f"only {n_axes} dimensions")
        raise ValueError(
            f"the earlier map has {found}, so a map that stayed near it would be squashed. Give "
            f"positions that spread in {positions.shape[1]} dimensions, or leave out like."
        )


@dataclass(frozen=True)
class Springs:
    """Beyond `reach` a spring weakens, so that a row whose neighbours are elsewhere can leave."""

    homes: Array
    strengths: Array
    reach: float

    def take(self, rows: Array) -> "Springs":
        return Springs(self.homes[rows], self.strengths[rows], self.reach)

    def added_to(self, gradient: Array, positions: Array) -> Array:
        offsets = positions - self.homes
        squares = np.square(offsets) @ np.full(offsets.shape[1], self.reach**-2, np.float32)
        pull = self.strengths / (1 + squares)
        for axis in offsets.T:  # Broadcasting over so few columns is slow.
            axis *= pull
        return np.add(gradient, offsets, out=offsets)
