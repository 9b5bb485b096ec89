import numpy as np
import pytest
from scipy import sparse

from steermap.neighbors.symmetric import symmetric


@pytest.mark.parametrize(("on_sum", "on_product"), [(0.5, 0), (1, -1), (0, 1), (0.3, 0.4)])
def test_symmetric_lists_equal_scipys_sum_and_product(on_sum, on_product):
    rng, n_rows, k = np.random.default_rng(0), 300, 40
    steps = np.array([rng.permutation(n_rows - 1)[:k] + 1 for _ in range(n_rows)])
    lists = (np.arange(n_rows)[:, None] + steps) % n_rows
    weights = rng.random((n_rows, k)) * (rng.random((n_rows, k)) > 0.1)
    p = sparse.csr_array((weights.ravel(), lists.ravel(), np.arange(n_rows + 1) * k))
    expected = (on_sum * (p + p.T) + on_product * p * p.T).toarray()

    found = symmetric(lists, weights, on_sum, on_product)

    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-5)
    assert found.nnz == np.count_nonzero(expected)
