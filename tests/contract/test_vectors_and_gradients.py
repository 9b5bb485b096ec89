"""A column of vectors as X, and a metric that returns its gradient too."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import steermap as sm

X = np.random.default_rng(0).normal(size=(40, 4))
COLUMN = pd.Series(list(X), index=range(5, 45), name="embedding")


@pytest.mark.parametrize(
    "column", [COLUMN, COLUMN.map(list), COLUMN.to_frame(), pl.Series(X.tolist()), pl.Series(X)]
)
def test_the_vectors_of_a_column_are_the_rows(column):
    model = sm.PCA().fit(column)
    np.testing.assert_allclose(model.transform(column), sm.PCA().fit_transform(X))
    assert model.n_features_in_ == 4


def test_vectors_of_unequal_length_are_named():
    with pytest.raises(ValueError, match="row 40 has"):
        sm.SteerMap().fit(pd.Series([*X, X[0, :3]]))


def test_a_metric_may_return_its_gradient_too():
    def distance(a, b):
        return np.abs(a - b).sum()

    with_gradient = sm.UMAP(metric=lambda a, b: (distance(a, b), np.sign(a - b)))
    np.testing.assert_array_equal(
        with_gradient.fit_transform(X), sm.UMAP(metric=distance).fit_transform(X)
    )
