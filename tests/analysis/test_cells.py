"""Quality control of counts, and map.h5ad."""

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_iris

import steermap as sm
from steermap.analysis import h5ad

KINDS = np.repeat(["T", "B", "dying", "platelet"], [200, 150, 60, 40])
GENES = [*(f"MT-{n}" for n in range(10)), "MT1A", "MTOR", *(f"G{n}" for n in range(388))]


def study():
    """Dying cells are a shallow mix of the others. Platelets are shallow too, but have markers."""
    rng = np.random.default_rng(0)
    rates = np.ones((len(KINDS), len(GENES)))
    rates[KINDS == "T", 20:60] = rates[KINDS == "B", 60:100] = 6
    rates[KINDS == "dying", 20:100] = 3.5
    rates[(KINDS == "dying") | (KINDS == "platelet")] *= 0.25
    rates[KINDS == "dying", :10] = rates[KINDS == "platelet", 100:110] = 8
    adata = anndata.AnnData(sparse.csr_matrix(rng.poisson(rates), dtype=np.float32))
    adata.var_names, adata.obs_names = GENES, [f"cell{n}" for n in range(len(KINDS))]
    adata.obs["kind"], adata.obs["a/b"] = KINDS, rng.choice(["x", "y"], len(KINDS))
    adata.obs["ward"] = rng.choice(["secret east", "secret west"], len(KINDS))
    adata.obs["owner"] = [f"secret person {n}" for n in range(len(KINDS))]
    adata.obs["donor"] = rng.choice(["d1", "d2"], len(KINDS))
    adata.uns["note"], adata.var["remark"] = "secret note", "secret remark"
    return adata


@pytest.fixture(scope="module")
def result():
    reading = {"color": "kind", "sample": "donor", "exclude": ["ward", "G300"]}
    return sm.analyze(study(), method="pca", **reading)


def test_quality_columns_equal_scanpys(result):
    scanpy = pytest.importorskip("scanpy")
    adata = study()[:, np.array(GENES) != "G300"].copy()
    adata.var["mt"] = adata.var_names.str.startswith("MT-")
    theirs = scanpy.pp.calculate_qc_metrics(adata, qc_vars=["mt"], percent_top=None)[0]
    rows = result.rows
    np.testing.assert_allclose(rows["total_counts"], theirs["total_counts"])
    np.testing.assert_array_equal(rows["n_genes"], theirs["n_genes_by_counts"])
    np.testing.assert_allclose(rows["mitochondrial_share"] * 100, theirs["pct_counts_mt"], 1e-5)
    assert {"total_counts", "n_genes", "mitochondrial_share"} <= {c.name for c in result.columns}


def test_only_the_dying_cluster_is_marked_by_low_quality_alone(result):
    labels = result.clusters.labels
    dying, platelets = (np.bincount(labels[k == KINDS]).argmax() for k in ("dying", "platelet"))
    assert len(result.clusters.names) == 4 and dying != platelets
    assert list(result.cell_quality.poor_clusters(result.clusters)) == [dying]
    assert f"cluster {dying} (few counts, " in repr(result)


def test_an_empty_cell_is_kept_and_unnamed_genes_give_no_share():
    counts = study().X.toarray()[:100]
    counts[3] = 0
    with pytest.warns(UserWarning, match="no counts"):
        rows = sm.analyze(counts, method="pca", recipe="counts").rows
    assert len(rows) == 100 and rows["total_counts"][3] == 0
    assert "mitochondrial_share" not in rows


def test_scanpy_plots_the_h5ad_file_which_holds_nothing_private(result, tmp_path):
    scanpy = pytest.importorskip("scanpy")
    path = result.write(tmp_path) / "map.h5ad"
    adata, rows = anndata.read_h5ad(path), pl.read_csv(tmp_path / "map.csv")
    assert adata.obs_names.to_list() == rows["id"].to_list()
    assert adata.obs["cluster"].astype(int).to_list() == rows["cluster"].to_list()
    assert adata.obs["sample"].to_list() == study().obs["donor"].to_list()
    np.testing.assert_array_equal(adata.obsm["X_steermap"], result.embedding)
    assert adata.var_names.to_list() == [gene for gene in GENES if gene != "G300"]
    assert (study()[:, adata.var_names].X != adata.X).nnz == 0
    assert b"secret" not in path.read_bytes()
    colors = ["cluster", "label", "a_b", "n_genes", "G90"]
    assert len(scanpy.pl.embedding(adata, "steermap", color=colors, show=False)) == len(colors)


def test_other_tables_get_neither(tmp_path):
    result = sm.analyze(pd.DataFrame(load_iris().data, columns=list("abcd")), method="pca")
    assert "total_counts" not in result.rows
    assert not (result.write(tmp_path) / "map.h5ad").exists()


def test_without_the_extra_no_h5ad_is_promised(result, monkeypatch):
    assert "map.h5ad" in repr(result)
    monkeypatch.setattr(h5ad, "find_spec", lambda name: None)
    assert "map.h5ad" not in repr(result)


def test_the_h5ad_file_has_the_effect_of_the_conditions_once(tmp_path):
    donor = np.arange(len(KINDS)) % 10
    result = sm.analyze(study(), method="pca", sample=donor, condition=donor < 5)
    obs = anndata.read_h5ad(result.write(tmp_path / "out") / "map.h5ad").obs
    assert [name for name in obs if name.startswith("abundance_effect")] == ["abundance_effect"]
    np.testing.assert_allclose(obs["abundance_effect"], result.abundance.effect)
