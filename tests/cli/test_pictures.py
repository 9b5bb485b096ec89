"""The command's figures, and the pages that need more than one map."""

import numpy as np
import polars as pl
import pytest

import steermap as sm
from steermap.cli import main, placed_views
from tests.html.reader import page_data


@pytest.fixture
def table(three_classes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, _, y = three_classes
    frame = pl.DataFrame(X).with_columns(kind=y, id=pl.Series([f"r{i}" for i in range(len(y))]))
    frame.write_csv("t.csv")
    return frame


def reported_by(module, monkeypatch):
    seen = {}

    def report(X, Z, y, **arguments):
        seen.update(arguments, X=X, Z=Z, y=y)
        return sm.report(X, Z, y, **arguments)

    monkeypatch.setattr(module, "report", report)
    return seen


def test_vector_figures_name_the_classes_and_say_that_labels_steered(table, tmp_path):
    flags = ["--figure", "svg,pdf", "--highlight", "beech", "--no-shuffle-test", "-o", "out"]
    assert main(["map", "t.csv", "--label", "kind", *flags]) == 0
    svg = (tmp_path / "out/map.svg").read_text()
    assert "beech" in svg and "Steered by the labels" in svg
    assert (tmp_path / "out/map.pdf").read_bytes().startswith(b"%PDF")
    assert main(["map", "t.csv", "--color", "kind", *flags]) == 0
    assert "Steered" not in (tmp_path / "out/map.svg").read_text()
    assert main(["map", "t.csv", "--method", "pca", "-o", "out"]) == 0
    assert not {"map.svg", "map.pdf"} & {path.name for path in (tmp_path / "out").iterdir()}


@pytest.mark.parametrize("flags", [["--figure", "jpg"], ["--highlight", "bech"], ["--images", "x"]])
def test_a_mistake_about_pictures_shows_before_the_fit(table, capsys, flags):
    assert main(["map", "t.csv", "--label", "kind", *flags]) == 2
    error = capsys.readouterr().err
    assert flags[0].strip("-") in error and "Fitting" not in error


@pytest.mark.parametrize(
    ("method", "plain"),
    [
        ("steermap", sm.SteerMap),
        ("classnerv", sm.NeRV),
        ("supervisedumap", sm.UMAP),
        ("nca", sm.PCA),
    ],
)
def test_the_report_gets_the_map_without_labels(table, method, plain):
    options = {"label": "kind", "method": method, "shuffle_test": False}
    result = sm.analyze("t.csv", **options)
    np.testing.assert_allclose(result.unsteered, plain().fit_transform(result.data.X), atol=1e-6)
    assert page_data(result.report())["unsteered"]["name"] == "without labels"
    assert sm.analyze("t.csv", unsteered=False, **options).unsteered is None


@pytest.mark.parametrize("output", ["placed.csv", "placed.parquet"])
def test_apply_draws_a_sample_of_new_rows_over_the_old_map(table, tmp_path, monkeypatch, output):
    assert main(["map", "t.csv", "--label", "kind", "--method", "pca", "--scale", "none"]) == 0
    new = table[::2].with_columns(pl.col("column_5") + 3, id="=" + pl.col("id"))
    new.write_csv("new.csv")
    seen = reported_by(placed_views, monkeypatch)
    monkeypatch.setattr("steermap.analysis.placed_rows.MAX_SAMPLED_ROWS", 25)
    assert main(["apply", "steermap-out/model.steermap", "new.csv", "-o", output, "--report"]) == 0
    assert (tmp_path / "placed.png").exists() and (tmp_path / "placed.html").exists()

    model, shown = sm.load("steermap-out/model.steermap"), seen["ids"][120:]
    X = new.filter(pl.col("id").is_in(shown.implode())).drop("id", "kind").to_numpy()
    assert len(X) == 25 and seen["ids"][0] == "old r0"
    np.testing.assert_allclose(seen["Z"], np.vstack([model.embedding_, model.transform(X)]))
    np.testing.assert_allclose(seen["columns"]["novelty"][120:], model.novelty(X))
