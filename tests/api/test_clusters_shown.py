"""Clusters in the summary, the files, the figures and the model."""

import json

import anndata
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import steermap as sm
from steermap.cli import main
from steermap.plots.images import map_axes

KIND = np.repeat([0, 1, 2], [150, 100, 60])
X = np.random.default_rng(0).normal(size=(310, 3)) + 14 * np.eye(3)[KIND]
TABLE = pl.DataFrame(X, list("abc"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")


def run(command):
    assert main(command.split()) == 0


def test_the_files_and_the_summary_hold_the_clusters(tmp_path, capsys):
    run("map t.csv --method pca -o out")
    rows, table = pl.read_csv("out/map.csv"), pl.read_csv("out/clusters.csv")
    assert rows["cluster"].to_list() == KIND.tolist()
    assert rows["cluster_name"].to_list() == table["name"][KIND].to_list()
    assert table["gap_to"].count() == 3 and table["convenience_to"].count() == 0
    assert json.loads((tmp_path / "out/quality.json").read_text())["n_clusters"] == 3
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split()[:2] == ["clusters", "3,"] and "high a" in lines[2]
    assert (tmp_path / "out/markers.png").exists()

    TABLE[:150].write_csv("t.csv")
    run("map t.csv --method pca -o out")
    assert "one group: the data has no gap" in capsys.readouterr().out
    assert not (tmp_path / "out/markers.png").exists()


def test_a_number_of_clusters_can_be_asked_for():
    run("map t.csv --clusters 5 --method tsne --set max_iter=250 -o out")
    assert pl.read_csv("out/clusters.csv")["convenience_to"].count() >= 3
    run("assess t.csv --map out/map.csv --clusters 2 -o scored")
    assert pl.read_csv("scored/rows.csv")["cluster"].n_unique() == 2
    (TABLE[::10] + 0.1).write_csv("new.csv")
    run("update out new.csv --clusters 4 -o grown")
    assert pl.read_csv("grown/map.csv")["cluster"].n_unique() == 4
    cells = anndata.AnnData(X)
    sm.tl.embed(cells, "mds", clusters=2)
    assert cells.obs["mds_cluster"].nunique() == cells.obs["mds_cluster_name"].nunique() == 2
    with pytest.raises(ValueError, match="only 310 rows"):
        sm.analyze(X, clusters=311)


def test_a_map_that_tears_one_cluster_and_merges_two_is_told_so():
    Z = np.random.default_rng(1).normal(size=(310, 2))
    Z[:, 0] += np.where(KIND == 0, 40 * np.sign(X[:, 1]), 0)
    result = sm.analyze(X, embedding=Z)
    document = json.loads((result.write("out") / "quality.json").read_text())
    assert 0 in [each["cluster"] for each in document["torn_clusters"]]
    assert [each["clusters"] for each in document["merged_clusters"]] == [[1, 2]]
    assert "clusters drawn together  1 (cluster 1 + cluster 2)" in repr(result)


@pytest.mark.parametrize("flags", ["", "--model-rows 100"])
def test_new_rows_get_the_stored_clusters(flags):
    run(f"map t.csv --method pca --clusters 2 -o out {flags}")
    (TABLE + 0.01).write_csv("new.csv")
    sm.apply("out/model.steermap", "new.csv", "placed.csv")
    old, new = (pl.read_csv(f)["cluster", "cluster_name"] for f in ("out/map.csv", "placed.csv"))
    assert new.equals(old)


def test_a_model_without_clusters_finds_them_in_its_rows():
    sm.apply(sm.PCA().fit(TABLE), "t.csv", "placed.csv")
    placed = pl.read_csv("placed.csv")
    assert placed["cluster"].to_list() == KIND.tolist() and "high a" in placed["cluster_name"][0]


def test_the_words_of_an_excluded_text_name_no_new_row():
    texts = [f"the {['cat', 'dog', 'owl'][kind]} was seen today" for kind in KIND]
    TABLE.with_columns(note=pl.Series(texts)).write_csv("t.csv")
    run("map t.csv --method pca --text note -o out")
    for exclude, name in ([], "cat"), (["note"], "cluster 0"):
        sm.apply("out/model.steermap", "t.csv", "placed.csv", exclude=exclude)
        assert pl.read_csv("placed.csv")["cluster_name"][0] == name


def test_a_figure_has_a_colour_for_each_cluster():
    found = sm.clusters(TABLE)
    for shown, n_colors in (found, 3), (found.cut(1), 1):
        ax = sm.plot(X, clusters=shown, ax=map_axes())
        assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == n_colors
        assert len(ax.artists) == (n_colors > 1)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_dot_plot_shows_shares_and_scaled_means(is_sparse):
    values = (X - 1).clip(0) if is_sparse else X
    features = sparse.csr_array(values) if is_sparse else values
    ax = sm.plot_markers(sm.clusters(X, None, list("abc"), features=features), ax=map_axes())
    values = values[:, ["abc".index(label.get_text()) for label in ax.get_xticklabels()]]
    above = values > (0 if is_sparse else values.mean(axis=0))
    shares, means = (np.array([v[k == KIND].mean(0) for k in range(3)]) for v in (above, values))
    dots = ax.collections[0]
    assert_allclose(dots.get_sizes() / dots.get_sizes().max(), shares.ravel())
    assert_allclose(dots.get_array(), ((means - means.min(0)) / np.ptp(means, axis=0)).ravel())
    with pytest.raises(ValueError, match="no markers"):
        sm.plot_markers(sm.clusters(X))


def test_a_report_takes_a_cut_beside_its_islands():
    Z, found = X[:, :2], sm.clusters(X)
    sm.report(X, Z, clusters=found.cut(2), islands=sm.islands(X, Z))
    with pytest.raises(ValueError, match="clusters was computed on 310 rows"):
        sm.report(X[:99], Z[:99], clusters=found)
