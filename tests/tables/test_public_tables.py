"""Real files, as their authors saved them."""

import re

import numpy as np
import pytest

from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset

WINE, WINE_WITH_COMMAS = "winequality-red.csv", "winequality-red-decimal-comma.csv"


@pytest.fixture
def read(shared_data):
    return lambda name, **options: read_dataset(
        shared_data / "tables" / name, ReadOptions(**options)
    )


@pytest.mark.filterwarnings("ignore:every feature is missing")
@pytest.mark.parametrize(
    ("name", "label", "shape", "n_classes", "first_id", "said"),
    [
        ("isolet5.data.gz", "-1", (1559, 617), 26, "0", "left unscaled"),
        ("iris.csv", "-1", (150, 4), 3, "0", "no header"),
        (
            "penguins.csv",
            "species",
            (344, 4),
            3,
            "0",
            "Left out (text, which `categorical=` can add): island, sex.",
        ),
        (WINE, "quality", (1599, 11), 6, "0", "Standardised"),
        (WINE_WITH_COMMAS, "quality", (1599, 11), 6, "1", "Id: Id."),
        ("Data_Cortex_Nuclear.csv", "class", (1080, 77), 8, "309_1", "1,396 missing values"),
        ("decathlon.csv", "Competition", (41, 12), 2, "Sebrle", "Standardised"),
        ("breast-cancer-wisconsin.data", "-1", (699, 9), 2, "0", "numbering the rows"),
        ("Dry_Bean_Dataset.xlsx", "Class", (13611, 16), 7, "0", "Standardised"),
        ("pbmc68k_reduced.h5ad", "bulk_labels", (700, 50), 10, "AAAGCCTGGCTAAC-1", "X_pca"),
    ],
)
def test_a_file_is_read_as_it_was_meant(read, name, label, shape, n_classes, first_id, said):
    dataset = read(name, label=label)
    assert (dataset.X.shape, len(dataset.labels.classes)) == (shape, n_classes)
    assert dataset.ids[0] == first_id
    assert said in " ".join(dataset.notes)


def test_the_two_wine_files_hold_the_same_bits(read):
    first, second = (read(name, label="quality").X for name in (WINE, WINE_WITH_COMMAS))
    np.testing.assert_array_equal(first, second)
    assert len(np.unique(first, axis=0)) == 1359


def test_blanks_and_missing_rows_are_counted(read):
    with pytest.warns(UserWarning, match="every feature is missing in 2 rows"):
        penguins = read("penguins.csv", label="species")
    assert penguins.blank_rows.sum() == 2
    assert {"island", "sex"} <= set(penguins.kept.columns)


def test_the_texts_of_banking77_are_kept(read):
    dataset = read("banking77_train.parquet", label="intent")
    assert (dataset.X.shape, len(dataset.labels.classes)) == ((10003, 384), 77)
    assert (dataset.text.name, dataset.text.count()) == ("text", 10003)


def test_a_10x_folder_has_a_row_of_raw_counts_for_each_cell(read):
    dataset = read("pbmc_10x")
    assert dataset.originals.values.shape == (80, 240)
    assert dataset.preparation.steps.counts is not None


def test_ungated_events_have_no_class(read, shared_data):
    dataset = read("flowsom.fcs", labels=str(shared_data / "tables" / "flowsom_gates.csv"))
    assert (len(dataset.ids), np.sum(~dataset.labels.known)) == (19225, 5554)
    assert np.isin(dataset.X[:, 0].astype("f4"), dataset.originals.values.astype("f4")).all()


def test_only_the_markers_of_mass_cytometry_are_features(read, shared_data):
    files = sorted((shared_data / "tables" / "cytof_study").glob("*.fcs"))
    assert len(files) == 6
    for dataset in map(read, files):
        preparation = dataset.preparation
        assert (len(dataset.ids), len(preparation.columns)) == (1000, 55)
        assert not re.search(r"(?i)\bBC\d|barcode|dna|bead|time|length", str(preparation.features))


def test_projector_vectors_get_their_names(read, shared_data):
    names = shared_data / "tables" / "projector_meta.tsv"
    dataset = read("projector_vecs.tsv", labels=str(names))
    assert (dataset.X.shape, dataset.labels) == ((999, 16), None)
    assert dataset.ids.to_list() == names.read_text().splitlines()
