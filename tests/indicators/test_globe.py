import numpy as np
import pytest
from scipy.stats import kstest

import steermap as sm


def test_the_globe_is_uniform_and_labelled_by_hemisphere():
    X, y = sm.datasets.make_globe(4000)
    assert np.linalg.norm(X, axis=1) == pytest.approx(np.ones(4000))
    # Archimedes: on a uniform sphere, the height along any axis is uniform.
    assert all(kstest(column, "uniform", (-1, 2)).pvalue > 0.01 for column in X.T)
    assert X[y == 0, 2].max() <= 0 < X[y == 1, 2].min()


def test_the_seed_decides_the_points():
    first, again, other = (sm.datasets.make_globe(random_state=seed)[0] for seed in (1, 1, 2))
    assert first.shape == (512, 3)
    assert np.array_equal(first, again) and not np.array_equal(first, other)
