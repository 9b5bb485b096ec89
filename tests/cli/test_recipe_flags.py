"""Recipes from a raw file, through the model file, and back."""

from pathlib import Path

import anndata
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import steermap as sm
from steermap.cli import main
from steermap.model_file.saving import open_model
from steermap.tables.formats.detection import read_table
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset

rng = np.random.default_rng(0)
COUNTS = rng.poisson(rng.lognormal(-1, 1.5, (3, 120))[np.arange(60) % 3])
GENES = [f"g{number}" for number in range(120)]
MIXED = pl.DataFrame(
    {
        "mass": [None, *rng.normal(4000, 500, 59).round(1)],
        "bill": [None, *rng.normal(40, 5, 59).round(2)],
        "island": rng.choice(["Biscoe", "Dream"], 60),
        "sex": [None, None, *rng.choice(["f", "m"], 58).tolist()],
    }
)
EVENTS = pl.DataFrame(rng.lognormal(6, 2, (60, 4)).round(1), ["CD3", "CD4", "CD8", "CD19"])


def write_cells(path, counts=COUNTS, genes=GENES, **obsm):
    adata = anndata.AnnData(sparse.csr_matrix(counts, dtype=np.float32), obsm=obsm)
    adata.var_names = genes
    adata.write_h5ad(path)


@pytest.fixture(autouse=True)
def in_a_folder_of_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("steermap.api.result.Analysis._write_figures", lambda *_: None)
    write_cells("cells.h5ad")
    pl.DataFrame(COUNTS, GENES).write_csv("counts.csv")
    MIXED.write_csv("mixed.csv")
    EVENTS.write_csv("events.csv")


def run_map(line):
    assert main(["map", *line.split(), "--method", "pca", "-k", "5", "-o", "out"]) == 0


def positions(path):
    return pl.read_csv(path)["map_1", "map_2"].to_numpy()


@pytest.mark.filterwarnings("ignore:missing values are filled")
@pytest.mark.parametrize(
    ("line", "note"),
    [
        ("cells.h5ad", "50 principal components"),
        ("counts.csv --recipe counts --pca 7 --scale standard", "7 principal components"),
        ("events.csv --recipe cytometry --pca 3", "arcsinh"),
        ("mixed.csv --categorical island,sex", "island (2), sex (2)"),
        ("mixed.csv --categorical island,sex --exclude mass,bill", "island (2), sex (2)"),
        ("cells.h5ad --recipe none --pca 4", "Reduced 120 columns to 4"),
    ],
)
def test_the_training_file_returns_the_training_rows_and_map(line, note, capsys):
    run_map(line)
    assert note in capsys.readouterr().err
    saved, source = open_model("out/model.steermap"), line.split()[0]
    replayed = saved.preparation.matrix(read_table(source, saved.preparation.options))
    assert_array_equal(replayed, saved.model._training_rows)
    assert main(["apply", "out/model.steermap", source]) == 0
    assert_array_equal(positions("placed.csv"), positions("out/map.csv"))


def test_a_sample_is_fitted_and_the_recipe_places_every_row():
    run_map("cells.h5ad --fit-sample 30")
    rows = pl.read_csv("out/sample.csv")["id"].to_numpy()
    assert_array_equal(positions("out/map.csv")[rows], positions("out/sample.csv"))


def test_genes_are_matched_by_name_in_any_format_and_on_dask(capsys):
    from distributed import Client

    run_map("cells.h5ad")
    write_cells("reversed.h5ad", COUNTS[:, ::-1], GENES[::-1], X_pca=np.ones((60, 2)))
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        sm.apply("out/model.steermap", "reversed.h5ad", "dask.csv", scheduler=client)
    assert_array_equal(positions("dask.csv"), positions("out/map.csv"))

    with pytest.warns(UserWarning, match="lack 5"):
        recipe = sm.CountsRecipe().fit(pl.DataFrame(COUNTS, GENES))
        scores = recipe.transform(pl.DataFrame(COUNTS[:, 5:], GENES[5:]))
    expected = sm.load("out/model.steermap").transform(scores)
    write_cells("fewer.h5ad", COUNTS[:, 5:], GENES[5:])
    pl.DataFrame(COUNTS[:, 5:], GENES[5:]).write_csv("fewer.csv")
    for name in "fewer.h5ad", "fewer.csv":
        assert main(["apply", "out/model.steermap", name]) == 0
        assert "lack 5 of the model's 120 genes" in capsys.readouterr().err
        np.testing.assert_allclose(positions("placed.csv"), expected, atol=1e-3)

    write_cells("other.h5ad", COUNTS, [f"ENSG{number}" for number in range(120)])
    assert main(["apply", "out/model.steermap", "other.h5ad"]) == 2
    assert "lack 120 of" in capsys.readouterr().err


def test_new_files_are_read_with_the_recipe_that_was_named():
    run_map("events.csv --recipe none")
    assert open_model("out/model.steermap").preparation.options.recipe == "none"


def test_a_missing_marker_is_an_error():
    preparation = read_dataset("events.csv", ReadOptions(recipe="cytometry")).preparation
    with pytest.raises(ValueError, match=r"lacks 1 column .*: CD8"):
        preparation.matrix(EVENTS.drop("CD8"))


def test_the_model_stores_a_cofactor_for_new_rows():
    run_map("events.csv --cofactor 40 --compensate no")
    found = open_model("out/model.steermap").preparation.matrix(EVENTS)
    np.testing.assert_allclose(40 * np.sinh(found), EVENTS.to_numpy(), rtol=1e-5)


def test_counts_get_the_recipe_in_any_table_and_none_reads_them_as_they_are():
    assert_array_equal(sm.read("counts.csv").X, sm.read("cells.h5ad").X)
    assert_array_equal(sm.read("cells.h5ad", recipe="none").X.toarray(), COUNTS)


def test_a_model_of_counts_refuses_logged_rows():
    preparation = sm.read("counts.csv").preparation
    with pytest.raises(ValueError, match="Give their raw counts"):
        preparation.matrix(pl.DataFrame(np.log1p(COUNTS), GENES))


def test_originals_keep_units_gaps_and_categories():
    with pytest.warns(UserWarning, match="every feature is missing in 1 row"):
        assert read_dataset("mixed.csv", ReadOptions()).blank_rows.nonzero()[0].tolist() == [0]
    dataset = read_dataset("mixed.csv", ReadOptions(categorical=["island"], pca=2))
    assert dataset.originals.names == ["mass", "bill", "island=Biscoe", "island=Dream"]
    dummies = MIXED["island"].to_dummies().to_numpy()
    assert_array_equal(dataset.originals.values, np.hstack([MIXED[:, :2].to_numpy(), dummies]))
    assert not dataset.blank_rows.any() and dataset.preparation.matrix_names == ["PC1", "PC2"]


def test_an_empty_cell_is_a_blank_row():
    write_cells("cells.h5ad", COUNTS * (np.arange(60) != 4)[:, None])
    with pytest.warns(UserWarning, match="no counts in 1 row, the first being row 4 "):
        assert read_dataset("cells.h5ad", ReadOptions()).blank_rows.nonzero()[0].tolist() == [4]


def test_stored_components_are_mapped_but_described_by_genes():
    write_cells("cells.h5ad", X_pca=rng.normal(size=(60, 3)))
    dataset = read_dataset(Path("cells.h5ad"), ReadOptions())
    assert dataset.preparation.matrix_names == ["PC1", "PC2", "PC3"]
    assert dataset.originals.names == GENES
    assert_array_equal(dataset.originals.values.toarray(), COUNTS)
    assert read_dataset("cells.h5ad", ReadOptions(recipe="counts")).X.shape == (60, 50)
