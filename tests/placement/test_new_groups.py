import numpy as np
import pytest

import steermap as sm


@pytest.mark.parametrize("n_usual", [0, 200, 5000])
def test_two_new_groups_are_found_among_any_number_of_usual_rows(n_usual):
    rng = np.random.default_rng(0)
    model = sm.PCA().fit(rng.normal(size=(1000, 10)))
    sizes = [n_usual, 40 + n_usual // 10, 80 + n_usual // 5]
    truth = np.repeat([-1, 1, 0], sizes)
    X = rng.normal(size=(len(truth), 10)) + 8 * np.eye(10)[truth] * (truth >= 0)[:, None]
    assert np.mean(model.new_groups(X) == truth) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_usual_rows_and_scattered_outliers_form_no_group(seed):
    rng = np.random.default_rng(seed)
    model = sm.PCA().fit(rng.normal(size=(1000, 30)))
    X = rng.normal(size=(400, 30)) * np.repeat([1, 5], 200)[:, None]
    assert (model.novelty(X[200:]) > 0.95).all() and (model.new_groups(X) == -1).all()
    assert model.new_groups(X[:1]).tolist() == [-1]
