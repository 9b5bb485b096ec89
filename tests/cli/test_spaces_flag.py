"""`steermap compare --spaces`."""

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest

from steermap.cli import main
from steermap.cli.spaces import read_spaces
from steermap.indicators.overlap import neighbor_overlap
from tests.analysis.test_spaces import NEW, OLD, SPACES, Y
from tests.cli.test_leaks import content_of

TABLE = pl.DataFrame(
    SPACES
    | {"id": [f"r{i}" for i in range(120)], "kind": Y, "ward": ["secret1", "secret2"] * 60}
    | {"email": [f"secret{i}@example.org" for i in range(120)], "age": np.linspace(20, 80, 120)}
)


def run(path, *flags):
    output = path.parent / "out"
    return main(["compare", str(path), "-k", "10", "-o", str(output), *flags]), output


def test_the_command_names_what_changed_and_leaks_nothing(tmp_path, capsys):
    missing = pl.when(pl.col("id") != "r0").then("new")
    TABLE.with_columns(missing).write_parquet(path := tmp_path / "rows.parquet")
    status, output = run(path, "--spaces", "old,new", "--label", "kind", "--exclude", "ward")
    assert status == 0
    assert "scrambled: 100% of the neighbours share the label in old" in capsys.readouterr().out
    rows = pl.read_csv(output / "changed_rows.csv")
    assert set(rows["label"][:40]) == {"scrambled"}
    assert rows.row(-1) == ("r0", None, "kept")
    assert pl.read_csv(output / "changed_groups.csv")["label"][0] == "scrambled"
    assert pl.read_csv(output / "maps.csv")["space"].unique_counts().to_list() == [120, 120]
    assert b"secret" not in content_of(output)
    assert str(tmp_path).encode() not in content_of(output)


def test_the_arrays_of_an_npz_file_are_read_as_they_are(tmp_path):
    np.savez(path := tmp_path / "rows.npz", **SPACES)
    for name, data in read_spaces([path], ["new", "old"], {}).items():
        assert np.array_equal(data.X, SPACES[name])


def test_keys_of_obsm_are_compared_by_cluster_without_labels(tmp_path):
    cells = pd.DataFrame(index=TABLE["id"].to_list())
    anndata.AnnData(obs=cells, obsm=SPACES).write_h5ad(path := tmp_path / "rows.h5ad")
    status, output = run(path, "--spaces", "old,new")
    assert status == 0
    expected = np.sort(neighbor_overlap(OLD, NEW, 10))
    assert pl.read_csv(output / "changed_rows.csv")["overlap"].to_numpy() == pytest.approx(expected)
    groups = pl.read_csv(output / "changed_groups.csv")
    assert (groups.columns[0], groups["n_rows"].to_list()) == ("cluster", [40, 40, 40])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["old"], "two different names"),
        (["old,old"], "two different names"),
        (["old,new,age"], "two different names"),
        (["old,neww"], "--spaces neww: there is no column 'neww'"),
        (["old,age"], "one number for each row"),
        (["old,new", "--methods", "pca"], "Give one of the two"),
        (["old,new", "--columns", "old"], "leave out --columns"),
    ],
)
def test_bad_flags(tmp_path, capsys, flags, message):
    TABLE.write_ndjson(path := tmp_path / "rows.jsonl")
    status, output = run(path, "--spaces", *flags)
    assert status != 0
    assert message in capsys.readouterr().err
    assert not output.exists()
