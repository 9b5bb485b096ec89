"""`global_weight`: a weak pull towards a coarse layout, during the whole run."""

from dataclasses import dataclass

import numpy as np

from steermap.optimize.problem import Problem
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
        return Anchor(self.layout[rows], self.strength)

    def added_to(self, gradient: Array, positions: Array) -> Array:
        """Add strength·(z - s·a), with z centred and s matching the layout's norm to that of z."""
        n_rows, gradient = len(positions), np.ascontiguousarray(gradient, np.float32)
        chunk = even_chunk(n_rows, 30_000)

        def moments(start: int, stop: int) -> Array:
            part = positions[start:stop]
            return np.r_[np.vdot(part, part), np.ones(len(part), np.float32) @ part]

        sums = np.array(run_chunks(moments, n_rows, chunk), np.float64).sum(axis=0)
        squares, centre = sums[0], sums[1:] / n_rows
        norm = float(np.sqrt(max(squares - n_rows * centre @ centre, 0)))

        def add(start: int, stop: int) -> None:
            pull = positions[start:stop] - norm * self.layout[start:stop]
            for axis, offset in enumerate(centre.tolist()):  # Broadcasting over so few is slow.
                pull[:, axis] -= offset
            gradient[start:stop] += self.strength * pull

        run_chunks(add, n_rows, chunk)
        return gradient
