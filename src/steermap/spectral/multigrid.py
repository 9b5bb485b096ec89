"""An approximate inverse of a graph's Laplacian, in time proportional to its edges.

Long, thin or barely connected graphs have eigenvalues too close together for plain iteration,
and graphs of many dimensions fill a sparse factorisation. Merging nodes level by level suits both.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from steermap.validation.matrix import Array, Matrix

_COARSEST_NODES = 300  # Few enough to invert directly.
_DAMPING = 0.8  # Undamped Jacobi steps leave the errors that alternate from node to node.


def laplacian_inverse(weights: Matrix, rng: np.random.Generator) -> Callable[[Array], Array]:
    """One V-cycle for L x = b, on each column of b. The graph must be connected."""
    weights = sparse.csr_array(weights - sparse.diags_array(weights.diagonal()))
    degrees = weights.sum(axis=1)
    laplacian = sparse.csr_array(sparse.diags_array(degrees) - weights)
    if len(degrees) <= _COARSEST_NODES:
        return linalg.pinvh(laplacian.toarray()).dot

    members = _merge(weights, degrees, rng)
    solve_coarse = laplacian_inverse(members.T @ weights @ members, rng)
    relaxation = (_DAMPING / degrees)[:, None]

    def solve(right_sides: Array) -> Array:
        solution = relaxation * right_sides
        solution += members @ solve_coarse(members.T @ (right_sides - laplacian @ solution))
        return solution + relaxation * (right_sides - laplacian @ solution)

    return solve


def _merge(weights: Matrix, degrees: Array, rng: np.random.Generator) -> Matrix:
    """Join each node to its strongest neighbour, and return the (nodes, groups) membership."""
    nodes, ones = np.arange(len(degrees)), np.ones(len(degrees))
    # Ties broken by index would string sorted data into one long group.
    priority = rng.uniform(1, 1.5, len(degrees)) / np.sqrt(degrees)
    strongest = sparse.csr_array(weights * priority).argmax(axis=1)
    joins = sparse.csr_matrix((ones, (nodes, strongest)), shape=weights.shape)
    _, groups = csgraph.connected_components(joins, directed=False)
    return sparse.csr_array((ones, (nodes, groups)))
