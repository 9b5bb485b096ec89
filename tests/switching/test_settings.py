"""Where parameters are listed or recorded, and their use with AnnData."""

import anndata
import numpy as np
import pytest
from numpy.testing import assert_allclose

import steermap as sm
from steermap.analysis.choosing import used_settings
from steermap.methods.registry import make_method


def test_compatibility_parameters_are_taken_but_not_listed():
    with pytest.raises(ValueError, match="min_dist") as error:
        make_method("umap", nonsense=1)
    assert "low_memory" not in str(error.value)
    settings = used_settings(make_method("umap", low_memory=False))
    assert settings["low_memory"] is False and "umato" not in settings


def test_cells_are_mapped_and_scored_under_the_metrics_parameters():
    X, weights = np.random.default_rng(0).normal(size=(80, 4)), np.array([64.0, 16, 1, 0])
    adata = anndata.AnnData(X)
    adata.obsp["distances"] = sm.neighbor_graph(X, 14).to_sparse()  # It must not be used.
    adata.uns["neighbors"] = {"distances_key": "distances", "params": {"metric": "minkowski"}}
    settings = {"metric": "minkowski", "metric_kwds": {"w": weights}, "n_epochs": 20}
    sm.tl.embed(adata, "umap", **settings)
    Z = adata.obsm["X_umap"]
    assert_allclose(Z, sm.UMAP(**settings).fit_transform(X))
    expected = sm.assess(X * weights**0.5, Z).trustworthiness
    assert adata.uns["umap"]["quality"]["trustworthiness"] == pytest.approx(expected, abs=1e-4)
