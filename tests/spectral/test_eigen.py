import numpy as np
import pytest
from scipy import sparse

from steermap.spectral import eigen
from steermap.spectral.eigen import iterative_eigenpairs, leading_eigenpairs
from steermap.spectral.walks import walk_eigenpairs

BOTH_SOLVERS = pytest.mark.parametrize("n_rows", [60, 600])


def with_spectrum(values):
    """A matrix with these eigenvalues, and its eigenvectors."""
    size = len(values)
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    return vectors * values @ vectors.T, vectors


@BOTH_SOLVERS
@pytest.mark.parametrize(
    "top",
    [[9, 5, 4, 3], [9, 5, 5, 5], [9, 5, 0, 0], [0, 5, 4, 3, -50], [0, 0, 0, 0]],
    ids=["distinct", "repeated", "low rank", "indefinite", "zero"],
)
def test_finds_the_largest_eigenpairs_but_the_trivial_one(n_rows, top):
    matrix, true = with_spectrum(np.pad(top, (0, n_rows - len(top))))
    values, vectors = leading_eigenpairs(matrix, 3, np.random.default_rng(1), trivial=true[:, 0])
    np.testing.assert_allclose(values, top[1:4], atol=1e-8)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-6)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(3), atol=1e-10)


def test_small_eigenvalues_are_as_accurate_as_large_ones():
    spectrum = np.r_[1, 1e-7 * 0.8 ** np.arange(299)]
    matrix, true = with_spectrum(spectrum)
    start = np.random.default_rng(1).normal(size=(300, 6))
    found = iterative_eigenpairs(matrix.dot, start, 3, 40)
    np.testing.assert_allclose(found.values, spectrum[:3], rtol=1e-6)
    np.testing.assert_allclose(np.abs(true[:, :3].T @ found.vectors), np.eye(3), atol=1e-3)


def test_each_step_multiplies_one_block():
    matrix, shapes = with_spectrum(np.linspace(1, 0, 200))[0], []

    def multiply(block):
        shapes.append(block.shape)
        return matrix @ block

    iterative_eigenpairs(multiply, np.random.default_rng(1).normal(size=(200, 5)), 2, 4)
    assert shapes == [(200, 5)] * 4


def test_refuses_more_vectors_than_there_are():
    with pytest.raises(ValueError, match="n_components"):
        leading_eigenpairs(np.eye(4), 4, np.random.default_rng(0), trivial=np.full(4, 0.5))


def test_warns_when_it_runs_out_of_steps(monkeypatch):
    monkeypatch.setattr(eigen, "_MAX_STEPS", 2)
    matrix, true = with_spectrum(np.linspace(1, 0, 600))
    with pytest.warns(UserWarning, match="did not converge"):
        leading_eigenpairs(matrix, 2, np.random.default_rng(0), trivial=true[:, 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_nodes", [50, 5000])
def test_the_modes_of_a_path_are_cosines(n_nodes):
    path = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(n_nodes, n_nodes), format="csr")
    values, modes = walk_eigenpairs(path, 2, np.random.default_rng(0))
    angles = np.pi * np.array([1, 2]) / (n_nodes - 1)
    np.testing.assert_allclose(1 - values, 1 - np.cos(angles), rtol=1e-4)
    cosines = np.sqrt(2) * np.cos(np.arange(n_nodes)[:, None] * angles)
    np.testing.assert_allclose(modes * np.sign(modes[0]), cosines, atol=1e-2)
