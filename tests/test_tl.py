import anndata
import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.neighbors import kneighbors_graph

import steermap as sm
from steermap.neighbors.dense import DenseSpace

pytestmark = pytest.mark.filterwarnings("ignore:.* is lowered from")


@pytest.fixture
def adata():
    """100 cells of three types, of which the first two are equal and the last has no type."""
    X, classes = make_blobs(100, 60, centers=3, cluster_std=8, random_state=0)
    X[1] = X[0]
    kinds = pd.Categorical.from_codes([*classes[:-1], -1], ["T", "B", "NK"])
    cells = pd.DataFrame({"kind": kinds}, index=[f"cell{number}" for number in range(100)])
    return anndata.AnnData(X, cells, obsm={"X_pca": sm.PCA(8).fit_transform(X)})


def store_graph(adata, points, key="neighbors", **params):
    """Store a graph as scanpy does, with uneven rows and a stored zero, and return its lists."""
    distances = cdist(points, points, params.get("metric", "euclidean"))
    np.fill_diagonal(distances, np.inf)
    indices = distances.argsort(axis=1, kind="stable")[:, :9]
    distances = np.take_along_axis(distances, indices, axis=1)
    distances[::3, 6:] = np.inf
    edge = np.isfinite(distances)
    name = "distances" if key == "neighbors" else f"{key}_distances"
    starts = np.r_[0, edge.sum(axis=1).cumsum()]
    adata.obsp[name] = sparse.csr_matrix((distances[edge], indices[edge], starts), (100, 100))
    adata.uns[key] = {"distances_key": name, "params": {"n_neighbors": 10, **params}}
    return sm.NeighborGraph(indices, distances)


def test_the_map_and_its_scores_are_stored_where_scanpy_looks(adata):
    assert sm.tl.embed(adata, "classnerv", label="kind", k=10, perplexity=12) is None
    points, kinds = adata.obsm["X_pca"], adata.obs["kind"]
    expected = sm.ClassNeRV(perplexity=12).fit_transform(points, kinds)
    np.testing.assert_array_equal(adata.obsm["X_classnerv"], expected)

    params, quality = adata.uns["classnerv"]["params"], adata.uns["classnerv"]["quality"]
    assert (params["use_rep"], params["label"], params["perplexity"]) == ("X_pca", "kind", 12)
    independent = trustworthiness(points, expected, n_neighbors=10)
    assert quality["trustworthiness"] == pytest.approx(independent, abs=1e-3)
    scores, obs = sm.assess(points, expected, k=10), adata.obs
    np.testing.assert_array_equal(obs["classnerv_false_neighbors"], scores.false_neighbors)
    np.testing.assert_array_equal(obs["classnerv_missed_neighbors"], scores.missed_neighbors)
    np.testing.assert_array_equal(
        obs["classnerv_label_suspicion"], sm.label_suspicion(points, kinds)
    )
    assert obs["classnerv_suggested_label"].tolist() == sm.suggest_labels(points, kinds).tolist()
    assert obs["classnerv_suggested_label"].cat.categories.tolist() == ["T", "B", "NK"]


def test_the_result_survives_h5ad_and_scanpy_draws_it(adata, tmp_path):
    odd = {"weights": (1, 1, 1, 1), "random_state": np.random.RandomState(0)}
    sm.tl.embed(
        adata, "classnerv", label="kind", init=adata.X[:, :2], callback=lambda *_: None, **odd
    )
    adata.write_h5ad(tmp_path / "cells.h5ad")
    again = anndata.read_h5ad(tmp_path / "cells.h5ad")
    pd.testing.assert_frame_equal(again.obs, adata.obs)
    np.testing.assert_equal(again.uns["classnerv"], adata.uns["classnerv"])

    colors = ["classnerv_suggested_label", "classnerv_false_neighbors"]
    for axes in sc.pl.embedding(again, "classnerv", color=colors, show=False):
        drawn = np.asarray(axes.collections[0].get_offsets())
        np.testing.assert_array_equal(np.sort(drawn, 0), np.sort(adata.obsm["X_classnerv"], 0))
    plt.close("all")


def test_copy_and_key_added(adata):
    result = sm.tl.embed(adata, key_added="mine", copy=True)
    assert result.uns["mine"]["params"]["method"] == "steermap" and result.obsm["mine"].shape == (
        100,
        2,
    )
    assert list(result.obs) == [
        "kind",
        "mine_false_neighbors",
        "mine_missed_neighbors",
        "mine_island",
        "mine_island_name",
        "mine_cluster",
        "mine_cluster_name",
    ]
    assert list(adata.obs) == ["kind"] and list(adata.obsm) == ["X_pca"] and not adata.uns


def test_a_run_without_a_label_removes_the_earlier_audit(adata):
    sm.tl.embed(adata, "MDS", label="kind")
    assert "mds_label_suspicion" in adata.obs
    sm.tl.embed(adata, "mds")
    assert list(adata.obs) == [
        "kind",
        "mds_false_neighbors",
        "mds_missed_neighbors",
        "mds_island",
        "mds_island_name",
        "mds_cluster",
        "mds_cluster_name",
    ]


def test_representations(adata, tmp_path):
    adata.layers["counts"] = sparse.csr_matrix(adata.X.clip(0))
    adata.write_h5ad(tmp_path / "cells.h5ad")
    for cells, options, points in [
        (adata, {"use_rep": "X"}, adata.X),
        (adata, {"use_rep": "counts"}, adata.layers["counts"]),
        (adata, {"n_pcs": 3}, adata.obsm["X_pca"][:, :3]),
        (adata[:50], {}, adata.obsm["X_pca"][:50]),
        (anndata.AnnData(adata.X), {}, adata.X),
        (anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"), {"use_rep": "X"}, adata.X),
    ]:
        result = sm.tl.embed(cells, "pca", key_added="map", copy=True, **options)
        np.testing.assert_allclose(result.obsm["map"], sm.PCA().fit_transform(points), atol=1e-9)


def test_umap_reuses_a_stored_graph_with_its_zeros(adata):
    points = adata.obsm["X_pca"][:, :5]
    graph = store_graph(adata, points, n_pcs=5)
    assert 0 in adata.obsp["distances"].data
    sm.tl.embed(adata, "umap")
    expected = sm.UMAP(n_neighbors=10).fit_transform(points, graph=graph)
    np.testing.assert_array_equal(adata.obsm["X_umap"], expected)
    assert adata.uns["umap"]["params"]["neighbors_key"] == "neighbors"
    assert not np.array_equal(expected, sm.UMAP(n_neighbors=10).fit_transform(points))


@pytest.mark.parametrize("asked", [{"use_rep": "X"}, {"metric": "cosine"}, {"n_neighbors": 20}])
def test_a_graph_that_does_not_suit_is_passed_over_unless_it_is_named(adata, asked):
    store_graph(adata, adata.obsm["X_pca"])
    expected = sm.tl.embed(anndata.AnnData(adata.X, obsm=adata.obsm), "umap", copy=True, **asked)
    sm.tl.embed(adata, "umap", **asked)
    np.testing.assert_array_equal(adata.obsm["X_umap"], expected.obsm["X_umap"])
    with pytest.raises(ValueError, match=f"Leave out either {next(iter(asked))} or neighbors_key"):
        sm.tl.embed(adata, "umap", neighbors_key="neighbors", **asked)


def test_a_named_graph_brings_its_representation_and_metric(adata):
    graph = store_graph(adata, adata.X, "genes", use_rep="X", metric="cosine")
    sm.tl.embed(adata, "umap", neighbors_key="genes", n_neighbors=6)
    expected = sm.UMAP(n_neighbors=6, metric="cosine").fit_transform(adata.X, graph=graph)
    np.testing.assert_array_equal(adata.obsm["X_umap"], expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tnse"}, "Did you mean 'tsne'"),
        ({"perplexty": 5}, "Did you mean 'perplexity'"),
        ({"label": "Kind"}, "Did you mean 'kind'"),
        ({"use_rep": "x_pca"}, "Did you mean 'X_pca'"),
        ({"method": "classnerv"}, "needs label=.*method='nerv'"),
        ({"method": "pca"}, "overwrite its own input"),
        ({"neighbors_key": "absent"}, r"Run sc\.pp\.neighbors"),
        ({"n_pcs": 9}, "X_pca has 8 columns"),
        ({"k": 0}, "k must be"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(adata, options, message):
    with pytest.raises(ValueError, match=message):
        sm.tl.embed(adata, **options)
    assert list(adata.obs) == ["kind"] and list(adata.obsm) == ["X_pca"] and not adata.uns


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_scanpys_own_blood_cells():
    cells = sc.datasets.pbmc68k_reduced()  # It comes with scanpy, and has a stored graph.
    sm.tl.embed(cells, "umap", label="bulk_labels", key_added="ours")
    stored = cells.uns["ours"]
    assert stored["params"]["neighbors_key"] == "neighbors"
    assert stored["params"]["n_neighbors"] == 10
    theirs = sm.assess(cells.obsm["X_pca"], cells.obsm["X_umap"], cells.obs["bulk_labels"])
    assert stored["quality"]["trustworthiness"] > theirs.trustworthiness - 0.02
    assert stored["quality"]["knn_accuracy"] > theirs.knn_accuracy - 0.05


def test_one_search_serves_the_fit_and_the_audit(adata, monkeypatch):
    search, searched = DenseSpace._search_graph, []
    monkeypatch.setattr(DenseSpace, "_search_graph", lambda *a: searched.append(a) or search(*a))
    sm.tl.embed(adata, "umap", label="kind")
    assert [space.matrix.shape for space, _ in searched if space.matrix.dtype == float] == [
        (100, 8)
    ]


@pytest.mark.parametrize("label", [None, "kind", "time"])
def test_steermap_takes_no_label_or_classes_or_a_number(adata, label):
    points = adata.obsm["X_pca"]
    adata.obs["time"] = np.r_[np.nan, points[1:, 0]]
    sm.tl.embed(adata, "steermap", label=label)
    model = sm.SteerMap().fit(points, label and adata.obs[label])
    np.testing.assert_array_equal(adata.obsm["X_steermap"], model.embedding_)
    stored = adata.uns["steermap"]
    assert stored["params"]["steering_"] == model.steering_
    assert ("knn_r2" in stored["quality"]) == (label == "time")
    assert ("steermap_label_suspicion" in adata.obs) == (label == "kind")


def assert_scored_against(adata, key, points, **options):
    expected = sm.assess(points, adata.obsm[f"X_{key}"], **options)
    np.testing.assert_allclose(adata.obs[f"{key}_missed_neighbors"], expected.missed_neighbors)


@pytest.mark.parametrize("asked", [{}, {"use_rep": "X", "n_pcs": 30}, {"n_pcs": 0}])
def test_n_pcs_never_selects_among_genes(adata, asked):
    store_graph(adata, adata.X, use_rep="X", n_pcs=30)
    sm.tl.embed(adata, "umap", label="kind", n_epochs=20, **asked)
    assert adata.uns["umap"]["params"]["neighbors_key"] == "neighbors"
    assert_scored_against(adata, "umap", adata.X)
    sm.tl.embed(adata, "mds", use_rep="X", n_pcs=30)
    assert_scored_against(adata, "mds", adata.X)


@pytest.mark.parametrize(("n_genes", "use_rep"), [(50, "X"), (51, "X_pca")])
def test_scanpy_builds_its_graph_on_up_to_50_genes(adata, n_genes, use_rep):
    store_graph(cells := adata[:, :n_genes].copy(), adata.X)
    sm.tl.embed(cells, "umap", n_epochs=1)
    assert cells.uns["umap"]["params"]["use_rep"] == use_rep


@pytest.mark.parametrize("key", [None, "X_pca", "pca", "neighbors", "umap", "spatial", "latent"])
def test_a_result_of_another_kind_is_never_replaced(adata, key):
    sc.pp.pca(adata, 2)
    store_graph(adata, adata.X)
    adata.obsm.update(spatial=adata.X[:, :2], latent=adata.X[:, :4], X_umap=adata.X[:, :2])
    adata.uns["umap"] = {"params": {"a": 1, "b": 1}}
    before = adata.copy()
    with pytest.raises(ValueError, match=r"would overwrite .* Set key_added"):
        sm.tl.embed(adata, "pca", use_rep="X", key_added=key)
    np.testing.assert_equal(dict(adata.obsm), dict(before.obsm))
    np.testing.assert_equal(dict(adata.uns), dict(before.uns))


def test_a_map_replaces_a_map(adata):
    adata.obsm["theirs"], adata.uns["theirs"] = adata.X[:, :3], {"params": {"a": 1}}
    for n_components in 5, 2:
        sm.tl.embed(adata, "pca", key_added="theirs", n_components=n_components)
        assert adata.obsm["theirs"].shape == (100, n_components)


def test_our_own_pca_map_is_not_taken_for_data(adata):
    del adata.obsm["X_pca"]
    for method in "pca", "pca", "mds":
        sm.tl.embed(adata, method)
        assert_scored_against(adata, method, adata.X)
    with pytest.warns(UserWarning, match="n_pcs is ignored"):
        sm.tl.embed(adata, "mds", n_pcs=2)
    sc.pp.pca(adata, 2)
    sm.tl.embed(adata, "mds")
    assert adata.uns["mds"]["params"]["use_rep"] == "X_pca"


@pytest.mark.parametrize(
    ("metric", "keywords"),
    [
        ("minkowski", {"p": 1}),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 2, "w": np.arange(1.0, 9) ** 3}),
        ("seuclidean", {"V": np.arange(1.0, 9) ** 3}),
        ("mahalanobis", {"VI": np.eye(8) + 5}),
    ],
)
def test_a_graphs_metric_kwds_are_honoured(adata, metric, keywords, tmp_path):
    points = adata.obsm["X_pca"]
    store_graph(adata, points, metric=metric, metric_kwds=keywords)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    cells = anndata.read_h5ad(tmp_path / "cells.h5ad")
    sm.tl.embed(cells, "umap", label="kind", n_epochs=20)
    distances = cdist(points, points, metric, **keywords)
    expected = sm.assess(distances, cells.obsm["X_umap"], metric="precomputed")
    stored = cells.uns["umap"]
    assert stored["quality"]["trustworthiness"] == pytest.approx(expected.trustworthiness, abs=2e-4)
    assert stored["params"]["metric"] == metric
    np.testing.assert_equal(stored["params"]["metric_kwds"], keywords)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_scikit_learns_output_setting_changes_nothing(adata, output):
    expected = sm.tl.embed(adata, "ccpca", label="kind", copy=True)
    with config_context(transform_output=output):
        sm.tl.embed(adata, "ccpca", label="kind")
        compared = sm.compare(adata.obsm["X_pca"], adata.obs["kind"], {"ours": sm.CCPCA()})
    assert type(adata.obsm["X_ccpca"]) is np.ndarray
    np.testing.assert_array_equal(adata.obsm["X_ccpca"], expected.obsm["X_ccpca"])
    np.testing.assert_array_equal(compared.maps["ours"][0], expected.obsm["X_ccpca"])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_backed_views_and_dask_arrays(adata, form, tmp_path, monkeypatch):
    anndata.AnnData(form(adata.X)).write_h5ad(tmp_path / "cells.h5ad")
    view = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")[10:]
    blocks = da.from_array(adata.X[10:], (40, 60)).map_blocks(form, meta=form(np.empty((0, 0))))
    for cells in view, anndata.AnnData(blocks):
        found = sm.tl.embed(cells, "pca", copy=True).obsm["X_pca"]
        np.testing.assert_allclose(found, sm.PCA().fit_transform(adata.X[10:]), atol=1e-4)
    monkeypatch.setattr(sm.PCA, "fit", None)
    with pytest.raises(ValueError, match=r"view of a backed.*copy=True"):
        sm.tl.embed(view, "pca")


@pytest.mark.parametrize("method", ["mds", "steermap"])
@pytest.mark.parametrize(
    "classes",
    [
        pd.cut([1, 5, 20], [0, 2, 10, 30]).categories,
        pd.date_range("2020-01-01", periods=3),
        pd.Index(["a", 2, 3.5]),
    ],
    ids=["intervals", "dates", "mixed"],
)
def test_suggestions_are_in_the_labels_own_categories(adata, method, classes):
    column = adata.obs["group"] = adata.obs["kind"].cat.rename_categories(classes)
    sm.tl.embed(adata, method, label="group")
    suggested = adata.obs[f"{method}_suggested_label"]
    assert suggested.dtype == column.dtype
    expected = sm.suggest_labels(adata.obsm["X_pca"], column.cat.codes)
    assert suggested.cat.codes.tolist() == expected.tolist()


def test_umap_stores_what_ingest_reads(adata):
    sm.tl.embed(adata, "umap", n_epochs=1, min_dist=0.5)
    params = adata.uns["umap"]["params"]
    # What sc.tl.umap stores at its default min_dist of 0.5.
    assert (params["a"], params["b"]) == pytest.approx((0.58303, 1.33417), abs=1e-4)
    assert params["random_state"] == 0


def test_islands_are_stored_and_named_by_their_genes(tmp_path):
    import anndata

    kind = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 70)) + 20 * np.eye(70)[kind]
    adata = anndata.AnnData(X)
    adata.var_names = [f"gene{column}" for column in range(70)]
    sm.tl.embed(adata, "mds")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    names = anndata.read_h5ad(tmp_path / "cells.h5ad").obs["mds_island_name"]
    assert [name[:5] for name in names] == [f"gene{each}" for each in kind]


@pytest.fixture
def corrected():
    rng = np.random.default_rng(0)
    adata = anndata.AnnData(rng.normal(size=(200, 60)))
    adata.obsm = {"X_pca": rng.normal(size=(200, 8)), "X_fixed": rng.normal(size=(200, 8))}
    distances = kneighbors_graph(adata.obsm["X_fixed"], 14, mode="distance")
    adata.obsp["distances"] = distances
    adata.uns["neighbors"] = {"params": {"use_rep": "X_fixed", "n_neighbors": 15}}
    return adata


@pytest.mark.parametrize(
    ("method", "asked"),
    [("tsne", {}), *(("umap", {k: v}) for k, v in [("n_neighbors", 30), ("metric", "cosine")])],
)
def test_a_new_search_is_in_the_graphs_representation(corrected, method, asked):
    sm.tl.embed(corrected, method, **asked)
    model = {"tsne": sm.TSNE, "umap": sm.UMAP}[method](**asked)
    assert np.array_equal(
        corrected.obsm[f"X_{method}"], model.fit_transform(corrected.obsm["X_fixed"])
    )


def test_n_pcs_selects_from_the_graphs_representation(corrected):
    sm.tl.embed(corrected, "umap", n_pcs=3, a=1.0, b=1.0)
    params = corrected.uns["umap"]["params"]
    assert [params[name] for name in ("use_rep", "n_pcs", "a", "b")] == ["X_fixed", 3, 1, 1]


@pytest.mark.parametrize("key", [None, "neighbors"])
def test_what_is_left_of_a_graph_is_not_used(corrected, key):
    some = corrected[:80].copy()
    sm.tl.embed(some, "umap", neighbors_key=key)
    assert np.array_equal(some.obsm["X_umap"], sm.UMAP().fit_transform(some.obsm["X_fixed"]))


def test_bbknns_graph_is_used_and_never_dropped_in_silence(corrected):
    corrected.uns["neighbors"]["params"] |= {"metric": "angular", "n_pcs": 50, "bbknn": {}}
    sm.tl.embed(corrected, "umap")
    params = corrected.uns["umap"]["params"]
    assert (params["metric"], params["neighbors_key"]) == ("cosine", "neighbors")
    with pytest.raises(ValueError, match="BBKNN corrected"):
        sm.tl.embed(corrected, "tsne")


@pytest.mark.parametrize("key", ["pca", "mine"])
def test_components_are_found_under_any_key(key):
    adata = anndata.AnnData(np.random.default_rng(0).normal(size=(60, 20)))
    sc.pp.pca(adata, 5, key_added=key)
    sm.tl.embed(adata, "mds", k=5)
    assert adata.uns["mds"]["params"]["use_rep"] == key


@pytest.mark.parametrize("recipe", ["auto", "none"])
def test_raw_counts_go_through_the_recipe(recipe):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(0, 1, 80) * rng.lognormal(0, 1, (60, 1))).astype(float)
    adata = anndata.AnnData(counts.copy())
    sm.tl.embed(adata, "pca", k=5, recipe=recipe)
    mapped = sm.CountsRecipe().fit_transform(counts) if recipe == "auto" else counts
    assert np.allclose(adata.obsm["X_pca"], sm.PCA().fit_transform(mapped))
    assert np.array_equal(adata.X, counts)


def test_a_subset_gets_the_stored_graph_built_again():
    cells = sc.datasets.pbmc68k_reduced()[:200].copy()
    sm.tl.embed(cells, "umap", key_added="again")
    recorded, used = cells.uns["neighbors"]["params"], cells.uns["again"]["params"]
    n_neighbors = int(np.ravel(recorded["n_neighbors"])[0])
    assert (used["neighbors_key"], used["n_neighbors"]) == ("neighbors", n_neighbors)
    fresh = sm.UMAP(n_neighbors=n_neighbors).fit_transform(
        cells.obsm["X_pca"][:, : used.get("n_pcs")]
    )
    np.testing.assert_allclose(cells.obsm["again"], fresh, atol=1e-4)
