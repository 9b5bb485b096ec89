"""Counts get their recipe by their values, and other whole numbers do not."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

import steermap as sm


def counts(width, seed=0, level=1.0):
    rng = np.random.default_rng(seed)
    rates = rng.lognormal(level, 1, width) * rng.lognormal(0, 0.5, (3, width))
    return rng.poisson(rates[np.arange(90) % 3] * rng.lognormal(0, 0.7, (90, 1)))


def has_recipe(X):
    return sm.read(X).preparation.steps.counts is not None


@pytest.mark.parametrize("width", [8, 12, 30, 60, 400])
@pytest.mark.parametrize("level", [0, 1, 2.5])
def test_counts_of_any_width_get_the_recipe(width, level):
    for seed in range(5):
        assert has_recipe(counts(width, seed, level))


def test_sparse_and_estimated_counts_get_it_without_a_warning():
    X, rng = counts(150), np.random.default_rng(0)
    estimated = X * np.where(rng.random(X.shape) < 0.4, rng.uniform(0.8, 1.2, X.shape), 1)
    for table in sparse.csr_array(X), estimated:
        data = sm.read(table)
        assert not data.warnings
        assert_array_equal(data.X, sm.CountsRecipe().fit_transform(table))


def other_tables():
    rng, digits = np.random.default_rng(0), load_digits().data
    ratings = rng.integers(1, 6, (300, 200)) * (rng.random((300, 200)) < rng.random((300, 1)))
    stray = digits.copy()
    stray[0, 20] = 1e9
    one_hot = [np.eye(10)[rng.integers(10, size=300) // 3] for _ in range(12)]
    return {
        "pixels": digits,
        "pixels with a stray cell": stray,
        "ratings": ratings,
        "ratings and ages": np.c_[ratings, rng.integers(18, 90, 300)],
        "binary": rng.binomial(1, 0.05, (300, 200)),
        "genotypes": rng.binomial(2, 0.1, (300, 200)),
        "rounded wine": load_wine().data.round(),
        "rounded tumours": (load_breast_cancer().data * 100).round(),
        "indicators and sums": np.hstack([*one_hot, rng.lognormal(5, 2, (300, 4)).round()]),
        "intensities": counts(150, level=3) * 1000 + 5000,
        "logged": np.log1p(counts(150)),
    }


@pytest.mark.parametrize("name", other_tables())
def test_other_numbers_do_not(name):
    assert not has_recipe(other_tables()[name])


def test_doubt_is_a_refusal_that_names_both_recipes():
    X = np.random.default_rng(0).lognormal(3, 1, (200, 30)).round()
    with pytest.raises(ValueError, match=r"recipe='counts'.*recipe='none'"):
        sm.read(X)
    assert_array_equal(sm.read(X, recipe="none").X, X)


def test_a_metric_of_counts_gets_the_counts_themselves():
    X = counts(60)
    assert_array_equal(sm.analyze(X, method="mds", metric="braycurtis", scale="none").data.X, X)
