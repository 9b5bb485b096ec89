"""The commands on a study of several files."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from steermap.cli import main

MAP = "map s_a.csv s_b.csv --samples samples.csv --batch day --method pca --no-uncorrected -o out"


@pytest.fixture(autouse=True)
def in_a_folder_of_four_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name in "abcd":
        pl.DataFrame(rng.normal(size=(30, 3)), ["x", "y", "z"]).write_csv(f"s_{name}.csv")
    Path("samples.csv").write_text(
        "file,day,who\ns_a,1,Alma\ns_b,2,Boris\ns_c,1,Cleo\ns_d,3,Dirk\n"
    )


def ids(names):
    return [f"{name}:{row}" for name in names for row in range(30)]


def test_map_and_apply_take_several_files(tmp_path):
    assert main(MAP.split()) == 0
    mapped = pl.read_csv("out/map.csv")
    assert mapped["id"].to_list() == ids("ab")
    for name in "report.html", "quality.json", "map.csv":
        text = Path("out", name).read_text(encoding="utf-8")
        assert "Boris" not in text
        assert str(tmp_path) not in text

    assert main(["apply", "out", "s_[bd].csv", "--samples", "samples.csv"]) == 0
    placed = pl.read_csv("placed.csv")
    assert placed["id"].to_list() == ids("bd")
    np.testing.assert_allclose(placed["map_1"][:30], mapped["map_1"][30:], atol=1e-4)


def test_the_table_of_samples_is_never_overwritten(capsys):
    Path("out").mkdir()
    Path("samples.csv").rename("out/clusters.csv")
    assert main(MAP.replace("samples.csv", "out/clusters.csv").split()) == 2
    assert "overwrite" in capsys.readouterr().err
