"""Generated arrays get a finite map or a clear error: never NaN, a crash or a stray exception."""

import traceback
import zlib

import numpy as np
import pytest
from scipy import sparse

from tests.contract.cases import assert_is_a_map, every_case, hasty

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

ARRAYS_PER_CASE = 15
SHAPES = [
    lambda rng, n, d: rng.normal(size=(n, d)),
    lambda rng, n, d: rng.standard_cauchy((n, d)) ** 3,
    lambda rng, n, d: rng.integers(0, 2, (n, d)),
    lambda rng, n, d: rng.poisson(0.1, (n, d)),
    lambda rng, n, d: rng.normal(size=(3, d))[rng.integers(0, 3, n)],
    lambda rng, n, d: np.outer(np.arange(n), np.ones(d)),
    lambda rng, n, d: np.eye(n),
    lambda rng, n, d: rng.normal(size=(n, d)) * 10.0 ** rng.integers(-8, 8, d),
    lambda rng, n, d: rng.normal(size=(n, d)) + 1e6 * rng.integers(0, 4, (n, 1)),
    lambda rng, n, d: rng.normal(size=(n, d)) + 1e12 * (np.arange(n) == 0)[:, None],
]


def generate(rng):
    """Rows to fit, their labels, and new rows."""
    n_rows = rng.choice([4, 5, 9, 16, 17, 33, 70])
    X = SHAPES[rng.integers(len(SHAPES))](rng, n_rows + 3, rng.choice([1, 2, 3, 17, 90]))
    X = (X + rng.choice([0, 0, 1e9])) * rng.choice([1, 1, 1e-20, 1e20, 1e-120, 1e120])
    if rng.random() < 0.3 and np.abs(X).max() < 1e38:
        X = X.astype(np.float32)
    if rng.random() < 0.25:
        X = sparse.csr_array(X)
    y = rng.integers(rng.choice([0, -1]), rng.choice([1, 2, 5, 1000]), n_rows)
    return X[:n_rows], y, X[n_rows:]


def settings(rng):
    return {
        "n_components": int(rng.choice([1, 2, 2, 2, 3])),
        "metric": str(rng.choice(["euclidean", "euclidean", "cosine", "manhattan"])),
        "n_neighbors": int(rng.choice([2, 5, 100])),
        "perplexity": float(rng.choice([1.5, 5, 100])),
    }


@every_case
def test_a_finite_map_or_an_error_of_our_own(case):
    mapped = 0
    for seed in range(ARRAYS_PER_CASE):
        rng = np.random.default_rng([zlib.crc32(case.encode()), seed])
        X, y, new = generate(rng)
        model = hasty(case, **settings(rng))
        print(f"seed {seed}: {model} on {X.shape}")
        try:
            model.fit(X, y)
        except ValueError as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            assert frame.f_globals["__name__"].startswith("steermap"), error
            continue
        assert_is_a_map(model.embedding_, len(y), model.n_components)
        assert_is_a_map(model.transform(new), 3, model.n_components)
        mapped += 1
    assert mapped >= 0.8 * ARRAYS_PER_CASE
