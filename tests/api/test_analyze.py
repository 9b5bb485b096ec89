"""One call from Python does what the command does."""

import json
import logging

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.manifold import TSNE, trustworthiness

import steermap as sm
from steermap.cli import main
from tests.html.reader import page_data, page_text


@pytest.fixture
def table(three_classes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, _, y = three_classes
    frame = pl.DataFrame(X, list("abcdef")).with_columns(kind=y, site=np.array(["p", "q"] * 60))
    frame.write_csv("t.csv")
    return frame


def assert_same_files(first, second, *names):
    assert {path.name for path in first.iterdir()} == {path.name for path in second.iterdir()}
    for name in names:
        assert (first / name).read_bytes() == (second / name).read_bytes(), name


def test_it_writes_the_commands_files_and_prints_its_summary(table, tmp_path, capsys):
    table[3, "a"] = None
    table.with_columns(b=table["b"].scatter(7, 1e9)).write_csv("t.csv")
    assert main(["map", "t.csv", "--label", "kind", "-o", "command"]) == 0
    with pytest.warns(UserWarning, match="the row with id '7', column 'b'"):
        result = sm.analyze(sm.read("t.csv", label="kind"))
    names = "map.csv", "islands.csv", "suspects.csv", "map.png"
    assert_same_files(result.write("python").absolute(), tmp_path / "command", *names)
    assert capsys.readouterr().out.startswith(str(result))
    assert pl.read_csv("python/map.csv").columns == result.rows.columns
    assert json.loads((tmp_path / "python/quality.json").read_text())["warnings"] == result.warnings


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("penguins.csv", "species"),
        ("isolet5.data.gz", "-1"),
        ("pbmc68k_reduced.h5ad", "bulk_labels"),
        ("pbmc_10x", None),
        ("cytof_study/*.fcs", None),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_public_files_give_the_commands_map(shared_data, tmp_path, name, label):
    path = min((shared_data / "tables").glob(name))
    flags = ["--no-shuffle-test", "--no-unsteered", *(["--label", label] if label else [])]
    assert main(["map", str(path), "-o", str(tmp_path / "command"), *flags]) == 0
    result = sm.analyze(sm.read(path, label=label), shuffle_test=False, unsteered=False)
    assert_same_files(result.write(tmp_path / "python"), tmp_path / "command", "map.csv")


def test_every_kind_of_input_gives_the_same_result(table, three_classes):
    X, _, y = three_classes
    options = {"method": "pca", "label": "kind", "scale": "none"}
    cells = anndata.AnnData(X, pd.DataFrame({"kind": y}, index=list(map(str, range(120)))))
    # An array has no features to name clusters by.
    expected = sm.analyze(X, y, method=sm.PCA())
    results = [sm.analyze(each, **options) for each in ("t.csv", table, table.to_pandas(), cells)]
    for result in *results, sm.analyze(table.drop("kind"), y, method="pca", scale="none"):
        assert result.rows.drop("cluster_name").equals(expected.rows.drop("cluster_name"))
    assert expected.quality.trustworthiness == pytest.approx(
        trustworthiness(X, sm.PCA().fit_transform(X), n_neighbors=30)
    )


def test_embed_stores_the_same_scores(three_classes):
    X, _, y = three_classes
    cells = anndata.AnnData(X, pd.DataFrame({"kind": y}, index=list(map(str, range(120)))))
    sm.tl.embed(cells, label="kind")
    result = sm.analyze(X, y, shuffle_test=False, unsteered=False)
    np.testing.assert_array_equal(cells.obsm["X_steermap"], result.embedding)
    assert cells.uns["steermap"]["quality"]["knn_gain"] == result.quality.knn_gain
    for score in "false_neighbors", "error_score":
        np.testing.assert_array_equal(cells.obs[f"steermap_{score}"], result.rows[score])


def test_a_map_from_any_tool_is_judged(three_classes, tmp_path):
    X, Z, y = three_classes
    result = sm.analyze(X, y, embedding=Z, k=10)
    assert result.quality.to_dict() == sm.assess(X, Z, y, k=10).to_dict()
    written = {path.name for path in result.write(tmp_path).iterdir()}
    assert "rows.csv" in written and not {"map.csv", "model.steermap"} & written


def test_the_views_show_one_result(table):
    result = sm.analyze("t.csv", label="kind", color="site", method="pca", title="<Trees>")
    legend = result.plot().get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["p", "q"]
    page = result.report()
    assert f"Trustworthiness is {result.quality.trustworthiness:.3f}" in page_text(page)
    assert page_data(page)["colorBy"] == "site"
    assert result.explore().labels.tolist() == table["kind"].to_list()
    shown = result._repr_html_()
    assert "&lt;Trees&gt;: 120 rows" in shown and "image/png" in shown


def test_progress_is_logged_and_the_estimator_is_left_alone(table, caplog):
    method = sm.PCA()
    with caplog.at_level(logging.INFO, "steermap"):
        sm.analyze("t.csv", method=method)
    assert caplog.messages[-2:] == ["Fitting PCA.", "Scoring the map."]
    assert not hasattr(method, "embedding_")


def test_results_never_overwrite_their_input(table, tmp_path):
    table.write_csv("map.csv")
    with pytest.raises(ValueError, match="would overwrite the input"):
        sm.analyze("map.csv", method="pca").write(tmp_path)


def test_a_model_that_cannot_be_saved_costs_no_other_file(three_classes, tmp_path):
    result = sm.analyze(three_classes[0][::3], method="mds", metric=lambda a, b: abs(a - b).sum())
    with pytest.warns(UserWarning, match="model.steermap is not written"):
        assert (result.write(tmp_path) / "report.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "nca"}, "Name their column with `label=`"),
        ({"method": TSNE()}, "pass it as `embedding=`"),
        ({"method": "pca", "embedding": np.eye(120, 2)}, "does not go with method"),
        ({"lable": "kind"}, "Did you mean 'label'"),
    ],
)
def test_an_error_names_an_argument_and_not_a_flag(table, options, message):
    with pytest.raises(ValueError, match=message):
        sm.analyze("t.csv", **options)


def test_a_large_job_says_what_it_needs_or_is_refused_at_once(monkeypatch, caplog):
    from steermap.runtime import memory

    X = np.random.default_rng(0).normal(size=(100_001, 2))
    monkeypatch.setattr(sm.PCA, "fit", lambda *_, **__: 1 / 0)
    with caplog.at_level("INFO", "steermap"), pytest.raises(ZeroDivisionError):
        sm.analyze(X, method="pca")
    assert "about 0.1 GB of memory" in caplog.text
    monkeypatch.setattr(memory, "available_memory", lambda: 70_000_000)
    with pytest.raises(MemoryError, match=r"100,001 rows would need 0\.1 GB.*steermap.sample"):
        sm.analyze(X, method="pca")


def test_a_plot_takes_the_names_of_columns_and_features(three_classes):
    X, _, y = three_classes
    frame = pl.DataFrame(X).with_columns(kind=y, site=np.resize(["north", "south"], len(y)))
    result = sm.analyze(frame, label="kind", method="pca")
    panels = result.plot(split="site", ax=Figure().subplots(1, 2))
    assert [panel.get_title() for panel in panels] == ["north", "south"]
    (dots,) = result.plot(color="column_2", ax=Figure().subplots()).collections
    (same,) = result.plot(y=X[:, 2], ax=Figure().subplots()).collections
    np.testing.assert_array_equal(dots.get_facecolors(), same.get_facecolors())
    with pytest.raises(ValueError, match=r"no column 'sight'. It has .*site"):
        result.plot(color="sight")
