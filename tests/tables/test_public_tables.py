"""Real files, as their authors saved them."""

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


def test_a_sample_number_with_repeats_draws_a_warning(read):
    with pytest.warns(UserWarning, match="id='0'"):
        read("breast-cancer-wisconsin.data", label="-1")
    dataset = read("breast-cancer-wisconsin.data", label="-1", id="0")
    assert (dataset.X.shape, dataset.ids[0]) == ((699, 9), "1000025")


def test_projector_vectors_get_their_names(read, shared_data):
    names = shared_data / "tables" / "projector_meta.tsv"
    dataset = read("projector_vecs.tsv", labels=str(names))
    assert (dataset.X.shape, dataset.labels) == ((999, 16), None)
    assert dataset.ids.to_list() == names.read_text().splitlines()
