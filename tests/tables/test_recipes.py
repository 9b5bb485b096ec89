"""The recipes as transformers, against the same steps written out in NumPy and scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import steermap as sm
from steermap.preprocessing import components, rows
from steermap.spectral import principal

rng = np.random.default_rng(0)
RATES = rng.lognormal(-1, 1.5, (4, 120))[np.arange(80) % 4] * rng.uniform(0.5, 3, (80, 1))
COUNTS = rng.poisson(RATES)
GENES = [f"g{number}" for number in range(120)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
def test_counts_give_the_usual_components(form, monkeypatch):
    monkeypatch.setattr(rows, "_BLOCK_VALUES", 500)
    totals = COUNTS.sum(axis=1, keepdims=True)
    logged = np.log1p(COUNTS / totals * np.median(totals))
    expected = PCA(5).fit_transform(logged[:, np.argsort(logged.var(axis=0))[-40:]])
    found = sm.CountsRecipe(5, n_genes=40).fit_transform(form(COUNTS))
    assert found.dtype == np.float32
    assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("max_width", [2048, 10])
def test_components_are_scikit_learns_and_ignore_the_batch(form, max_width, monkeypatch):
    monkeypatch.setattr(principal, "_MAX_REDUCTION_COLUMNS", max_width)
    X = np.log1p(COUNTS)
    fitted = components.Components(*principal.reduction_axes(form(X), 3, np.float64))
    whole = fitted.transform(form(X))
    assert_allclose(whole, PCA(3, svd_solver="full").fit_transform(X), atol=1e-4)
    assert_array_equal(np.vstack([fitted.transform(row[None]) for row in X]), whole)


def test_a_cell_has_the_same_bits_in_any_batch_and_form():
    recipe = sm.CountsRecipe(n_genes=60).fit(sparse.csr_array(COUNTS))
    alone = np.vstack([recipe.transform(row[None].astype(np.float32)) for row in COUNTS])
    assert_array_equal(alone, recipe.transform(sparse.csr_array(COUNTS)))


def test_empty_cells_and_few_genes_are_handled_and_the_input_is_unchanged():
    X = sparse.csr_array(np.vstack([COUNTS[:, :7], np.zeros(7)]), dtype=np.float32)
    before = X.copy()
    found = sm.CountsRecipe().fit_transform(X)
    assert found.shape == (81, 7) and np.isfinite(found).all()
    assert (before != X).nnz == 0


@pytest.mark.parametrize("frame", [pd.DataFrame, lambda X, columns: pl.DataFrame(X, columns)])
def test_genes_are_matched_by_name(frame):
    table = frame(COUNTS, columns=GENES)
    recipe = sm.CountsRecipe().fit(table)
    assert_array_equal(recipe.transform(table[GENES[::-1]]), recipe.transform(table))
    with pytest.raises(ValueError, match="lack 118 of"):
        recipe.transform(table[GENES[:2]])


def test_absent_genes_are_estimated_from_the_others():
    rng = np.random.default_rng(1)
    kinds, names = np.arange(450) % 3, [f"g{number}" for number in range(1000)]
    rates = rng.lognormal(0, 1, 1000) * rng.lognormal(0, 0.7, (3, 1000))
    cells = pd.DataFrame(rng.poisson(rates[kinds] * rng.uniform(0.5, 2, (450, 1))), columns=names)
    recipe = sm.CountsRecipe().fit(cells[:300])
    model, whole = sm.PCA().fit(recipe.transform(cells[:300])), recipe.transform(cells[300:])
    for n_genes in 500, 105:
        with pytest.warns(UserWarning, match="placed by the genes that they have"):
            found = recipe.transform(cells[300:][names[:n_genes]])
        zeroed = recipe.transform(cells[300:] * (np.arange(1000) < n_genes))
        assert np.linalg.norm(found - whole) < np.linalg.norm(zeroed - whole)
        assert_array_equal(kinds[model.place(found).neighbors[:, 0]], kinds[300:])
        assert np.all(model.new_groups(found) == -1)


@pytest.mark.filterwarnings("ignore:the new rows lack")
def test_cells_without_the_genes_that_tell_them_apart_are_refused():
    table = pd.DataFrame(COUNTS, columns=GENES)
    recipe = sm.CountsRecipe(n_genes=40).fit(table)
    with pytest.raises(ValueError, match="too few to place them"):
        recipe.transform(table.drop(columns=table.columns[recipe.genes_]))


@pytest.mark.filterwarnings("ignore:the new rows lack")
def test_an_older_recipe_takes_only_a_few_absent_genes_as_zero():
    table = pd.DataFrame(COUNTS, columns=GENES)
    recipe = sm.CountsRecipe().fit(table)
    del recipe.shares_, recipe.variances_
    assert_array_equal(recipe.transform(table[GENES[1:]]), recipe.transform(table.assign(g0=0)))
    with pytest.raises(ValueError, match="Fit the map again"):
        recipe.transform(table[GENES[60:]])


def test_a_column_of_categories_counts_as_one_standardised_column():
    table = pd.DataFrame({"x": rng.normal(size=90), "site": rng.choice(list("aabcd"), 90)})
    columns = make_column_transformer((StandardScaler(), ["x"]), (sm.CategoricalRecipe(), ["site"]))
    X = columns.fit_transform(table)
    assert np.mean(pdist(X[:, 1:]) ** 2) == pytest.approx(np.mean(pdist(X[:, :1]) ** 2))
    assert make_pipeline(columns, sm.PCA()).fit_transform(table).shape == (90, 2)


def test_categories_are_matched_by_name_however_they_are_stored():
    recipe = sm.CategoricalRecipe().fit(pl.DataFrame({"n": [1, 2, 2], "ok": [True, False, None]}))
    assert recipe.get_feature_names_out().tolist() == ["n=1", "n=2", "ok=false", "ok=true"]
    new = pd.DataFrame({"ok": ["TRUE", None, "maybe"], "n": [2.0, np.nan, 7.0]})
    assert_array_equal(recipe.transform(new) > 0, [[0, 1, 0, 1], [0] * 4, [0] * 4])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("recipe", [sm.CountsRecipe, sm.CategoricalRecipe])
def test_scikit_learns_checks_pass(recipe):
    check_estimator(recipe())
