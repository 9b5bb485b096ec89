"""`global_weight`: a weak pull towards a coarse layout, during the whole run."""

from dataclasses import dataclass

import numpy as np

from steermap.data.matrix import Array
from steermap.schedules.problem import Problem


@dataclass(frozen=True)
class Anchor:
    layout: Array  # Centred, with norm 1.
    strength: float

    @classmethod
    def of(cls, problem: Problem, start: Array, strength: float) -> "Anchor | None":
        """The layout is ccPCA's if that is the start, and otherwise PCA's."""
        if strength == 0:
            return None
        if not problem.space.has_all_pairs:
            raise ValueError("global_weight needs features or all distances, not only a graph")
        from_start = not problem.start_is_given and problem.init in ("pca", "ccpca")
        layout = start.astype(np.float64) if from_start else problem.start("pca")
        layout = layout - layout.mean(axis=0)
        layout /= np.abs(layout).max() or 1
        if not from_start:  # Turn it to face the start, so that the pull doesn't fold the map.
            left, _, right = np.linalg.svd(layout.T @ start)
            layout = layout @ left @ right
        return cls((layout / (np.linalg.norm(layout) or 1)).astype(np.float32), strength)

    def take(self, rows: Array) -> "Anchor":
        return Anchor(self.layout[rows], self.strength)

    def pull(self, positions: Array) -> Array:
        """strength·(z - s·a), with z centred and s matching the layout's norm to that of z."""
        centred = positions - np.full(len(positions), 1 / len(positions), np.float32) @ positions
        return self.strength * (centred - np.linalg.norm(centred) * self.layout)
