import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import load_digits

import steermap as sm


@pytest.mark.parametrize("method", [sm.SteerMap, sm.SupervisedUMAP, sm.ClassNeRV])
def test_a_fifth_of_the_rows_places_new_ones_nearly_as_well(tmp_path, method):
    X, y = load_digits(return_X_y=True)
    model = method().fit(X[::2], y[::2])
    before = model.embedding_.copy()
    sm.save(model, tmp_path / "whole")
    sm.save(model, tmp_path / "small", max_rows=180)
    small = sm.load(tmp_path / "small")
    assert (tmp_path / "small").stat().st_size < 0.25 * (tmp_path / "whole").stat().st_size
    np.testing.assert_array_equal(model.embedding_, before)
    np.testing.assert_array_equal(model.transform(small._training_rows), small.embedding_)
    assert len(np.unique(small.embedding_, axis=0)) == 180

    nearest = [KDTree(before).query(each.transform(X[1::2]))[1] for each in (model, small)]
    whole, kept = (np.mean(y[::2][rows] == y[1::2]) for rows in nearest)
    assert kept > whole - 0.05
    assert 0.02 < np.mean(small.novelty(X[1::2]) > 0.95) < 0.1


def test_a_rare_class_keeps_a_row_and_the_small_model_cannot_grow(three_classes, tmp_path):
    X, _, y = three_classes
    sm.save(sm.SteerMap(perplexity=5).fit(X[:81], y[:81]), tmp_path / "m", max_rows=12)
    small = sm.load(tmp_path / "m")
    assert np.bincount(small._label_codes).tolist() == [5, 6, 1]
    with pytest.raises(ValueError, match="holds only 12 of the map's rows"):
        small.update(X[81:], y[81:])


def test_what_cannot_be_made_small_is_refused(three_classes, tmp_path):
    X = three_classes[0]
    with pytest.raises(ValueError, match="Fit this KernelPCA on a sample"):
        sm.save(sm.KernelPCA().fit(X), tmp_path / "m", max_rows=10)
    with pytest.raises(ValueError, match="max_rows"):
        sm.save(sm.PCA().fit(X), tmp_path / "m", max_rows=0.1)
    assert not list(tmp_path.iterdir())
