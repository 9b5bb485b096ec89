"""How well new rows are placed. The contract tests hold every method to the same bits."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import steermap as sm

X, y = load_digits(return_X_y=True)
OLD, NEW = slice(0, None, 2), slice(1, None, 2)


@pytest.mark.parametrize(
    "model", [sm.ClassNeRV(), sm.TSNE(), sm.TSNE(3), sm.SupervisedUMAP(n_components=6)], ids=str
)
def test_new_rows_land_among_their_class(model):
    Z = model.fit_transform(X[OLD], y[OLD])
    assert KNeighborsClassifier(10).fit(Z, y[OLD]).score(model.transform(X[NEW]), y[NEW]) > 0.95


def test_novelty_is_calibrated_and_picks_out_an_unseen_class():
    rows = np.random.default_rng(0).permutation(len(X))
    old, new = rows[:900][y[rows[:900]] != 0], rows[900:]
    novelty = sm.PCA().fit(X[old]).novelty(X[new])
    assert roc_auc_score(y[new] == 0, novelty) > 0.9
    assert np.quantile(novelty[y[new] != 0], [0.1, 0.5, 0.9]) == pytest.approx(
        [0.1, 0.5, 0.9], abs=0.07
    )
