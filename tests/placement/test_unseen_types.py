"""New cells after the counts recipe: calibrated novelty, and types that the components hide."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import steermap as sm

N_GENES, UNSEEN = 600, 4


def cells(types, seed):
    """Each type has 25 genes of its own, which the others hardly express."""
    rates = np.tile(np.random.default_rng(0).uniform(0.2, 1.5, N_GENES), (5, 1))
    rates[:, :125] = np.where(np.arange(125) // 25 == np.arange(5)[:, None], 1.5, 0.15)
    return np.random.default_rng(seed).poisson(rates[types])


@pytest.fixture(scope="module")
def fitted():
    recipe = sm.CountsRecipe()
    return recipe, sm.PCA().fit(recipe.fit_transform(cells(np.arange(1200) % 4, 1)))


def groups_of(fitted, counts):
    recipe, model = fitted
    return model.new_groups(recipe.transform(counts), residuals=recipe.residuals(counts))


def test_one_in_twenty_known_cells_is_novel(fitted):
    recipe, model = fitted
    X = recipe.transform(cells(np.arange(2000) % 4, 2))
    assert np.mean(model.novelty(X) > 0.95) < 0.01
    novelty = model.place(X, shrinkage=recipe.shrinkage_).novelty
    assert 0.025 < np.mean(novelty > 0.95) < 0.09
    assert 0.4 < np.median(novelty) < 0.6


def test_residuals_equal_those_of_dense_arithmetic(fitted):
    recipe, counts = fitted[0], cells(np.arange(200) % 5, 3)
    logged = np.log1p(counts * recipe.total_ / counts.sum(axis=1, keepdims=True))
    dense = logged - recipe.mean_ - recipe.transform(counts) @ recipe.components_
    residuals, chosen = recipe.residuals(counts), np.arange(200) < 30
    mean = residuals.mean(chosen)
    np.testing.assert_allclose(mean, dense[chosen].mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(residuals.along(mean), dense @ mean, atol=1e-3)
    np.testing.assert_allclose(residuals.squares, np.sum(dense**2, axis=1), rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_an_unseen_type_is_one_new_group(fitted, seed):
    types = np.random.default_rng(seed).integers(5, size=500)
    groups = groups_of(fitted, cells(types, seed + 10))
    assert np.mean(groups[types == UNSEEN] == 0) > 0.9
    assert np.mean(groups[types != UNSEEN] >= 0) < 0.02


@pytest.mark.parametrize("change", ["none", "bulk", "batch", "absent markers", "few"])
def test_known_cells_form_no_group(fitted, change):
    types = np.arange(12 if change == "few" else 500) % 4
    counts = cells(np.where(np.arange(500) < 400, 0, types) if change == "bulk" else types, 4)
    if change == "batch":
        counts[:, 300:340] += np.random.default_rng(0).poisson(2, (500, 40))
    if change == "absent markers":
        counts[:, :12] = 0
    assert (groups_of(fitted, counts) == -1).all()


def test_residuals_of_other_rows_are_refused(fitted):
    recipe, model = fitted
    counts = cells(np.zeros(30, int), 0)
    with pytest.raises(ValueError, match="residuals has 20 rows, but X has 30"):
        model.new_groups(recipe.transform(counts), residuals=recipe.residuals(counts[:20]))


def test_apply_uses_both(tmp_path):
    types, genes = np.arange(1000) % 5, [f"gene{number}" for number in range(N_GENES)]
    old = pd.DataFrame(cells(np.arange(1200) % 4, 1), columns=genes)
    folder = sm.analyze(old, method="pca", recipe="counts").write(tmp_path / "map")
    pd.DataFrame(cells(types, 5), columns=genes).to_csv(new := tmp_path / "new.csv", index=False)
    placed, grouped = tmp_path / "placed.csv", tmp_path / "groups.csv"
    sm.apply(folder / "model.steermap", new, placed, new_groups=grouped)
    novelty = pl.read_csv(placed)["novelty"].to_numpy()
    assert 0.025 < np.mean(novelty[types != UNSEEN] > 0.95) < 0.09
    found = types[pl.read_csv(grouped)["id"]]
    assert np.sum(found == UNSEEN) > 180 and np.sum(found != UNSEEN) < 16
