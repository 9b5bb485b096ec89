"""`global_weight`: a weak pull towards a coarse layout, during the whole run."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from steermap.optimize.problem import Problem
from steermap.runtime.jit import compiled
from steermap.runtime.threads import even_chunk, run_chunks
from steermap.validation.matrix import Array


@dataclass(frozen=True)
class Anchor:
    layout: Array  # Centred, with norm 1.
    strength: float

    @classmethod
    def of(cls, problem: Problem, start: Array, strength: float) -> "Anchor | None":
        """The layout is the problem's own, or else ccPCA's if that is the start, or else PCA's."""
        if strength == 0:
            return None
        if not problem.space.has_all_pairs:
            raise ValueError("global_weight needs features or all distances, not only a graph")
        own_starts = ("pca", "ccpca") if problem.layout is None else ("auto",)
        from_start = not problem.start_is_given and problem.init in own_starts
        layout = start.astype(np.float64) if from_start else problem.coarse_layout
        layout = layout - layout.mean(axis=0)
        layout /= np.abs(layout).max() or 1
        if not from_start:  # Turn it to face the start, so that the pull doesn't fold the map.
            left, _, right = np.linalg.svd(layout.T @ start)
            layout = layout @ left @ right
        return cls((layout / (np.linalg.norm(layout) or 1)).astype(np.float32), strength)

    def take(self, rows: Array) -> "Anchor":
        return Anchor(self.layout.take(rows, axis=0), self.strength)

    def added_to(self, gradient: Array, positions: Array) -> Array:
        """Add strength·(z - s·a), with z centred and s matching the layout's norm to that of z."""
        n_rows, gradient = len(positions), np.ascontiguousarray(gradient, np.float32)
        chunk = even_chunk(n_rows, 50_000)

        def moments(start: int, stop: int) -> Array:
            part = positions[start:stop]
            return np.append(np.vdot(part, part), self._ones[start:stop] @ part)

        sums = np.array(run_chunks(moments, n_rows, chunk), np.float64).sum(axis=0)
        squares, centre = sums[0], sums[1:] / n_rows
        norm = np.sqrt(max(squares - n_rows * centre @ centre, 0))
        numbers = np.array([self.strength, norm, *centre], np.float32)
        run_chunks(partial(_pull, positions, self.layout, numbers, gradient), n_rows, chunk)
        return gradient

    @cached_property
    def _ones(self) -> Array:
        return np.ones(len(self.layout), np.float32)


@compiled
def _pull(
    positions: Array, layout: Array, numbers: Array, gradient: Array, start: int, stop: int
) -> None:
    strength, norm = numbers[0], numbers[1]
    for axis in range(positions.shape[1]):
        centre = numbers[2 + axis]
        for i in range(np.uint64(start), np.uint64(stop)):
            gradient[i, axis] += strength * (positions[i, axis] - centre - norm * layout[i, axis])
