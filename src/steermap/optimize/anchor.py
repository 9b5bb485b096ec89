"""`global_weight`: a weak pull towards a coarse layout, during the whole run."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from steermap.optimize.problem import Problem
from steermap.runtime.threads import even_chunk, run_chunks
from steermap.validation.matrix import Array

# Beyond this weight, on 70,000 rows, the pull starts to cost neighbours. Fewer rows bear more.
_REFERENCE_WEIGHT, _REFERENCE_ROWS = 2e-4, 70_000
_COMPARED_ROWS = 300


def suitable_weight(problem: Problem) -> float:
    """Weaker the worse PCA keeps the data's distances, since a poor layout tears clusters."""
    space = problem.space
    if not space.has_all_pairs:
        return 0.0
    rows = np.sort(np.random.default_rng(0).permutation(space.n_rows)[:_COMPARED_ROWS])
    in_data = squareform(space.subset(rows).distances(slice(None)), checks=False)
    layout = problem.principal_layout[rows]
    in_layout = pdist(layout / (np.abs(layout).max() or 1))
    if np.ptp(in_data) == 0 or np.ptp(in_layout) == 0:
        return 0.0
    fidelity = max(0, np.corrcoef(in_data / in_data.max(), in_layout)[0, 1])
    return float(fidelity * _REFERENCE_WEIGHT * (_REFERENCE_ROWS / space.n_rows) ** 0.25)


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
        layout = start.astype(np.float64) if from_start else problem.principal_layout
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
