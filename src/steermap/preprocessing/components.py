"""Project rows on principal axes, so that a row's scores have the same bits in any batch."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from steermap.preprocessing.rows import block_rows, sparse_rows
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, Matrix


@dataclass(frozen=True)
class Components:
    """`axes` has a row for each component. Its dtype is that of the arithmetic."""

    mean: Array
    axes: Array

    def transform(self, matrix: Matrix) -> Array:
        """SciPy's sparse product adds a row's terms in order. BLAS's order depends on the batch."""
        columns = np.ascontiguousarray(self.axes.T)
        offset = sparse.csr_array(self.mean[None]) @ columns
        scores = np.empty((matrix.shape[0], len(self.axes)), self.axes.dtype)

        def project(start: int, stop: int) -> None:
            scores[start:stop] = sparse_rows(matrix, start, stop, scores.dtype) @ columns - offset

        run_chunks(project, len(scores), block_rows(matrix))
        return scores


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]
