import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits

from steermap.tables.building import prepare
from steermap.tables.options import ReadOptions
from steermap.tables.row_images import row_images
from steermap.tables.table import Table


def dataset_of(X):
    return prepare(Table(pl.DataFrame(), X, named=False), ReadOptions())


def test_square_images_are_recognised_in_grey_and_in_colour():
    images = load_digits().images[:300]
    for expected in images, images[..., None] * [1, 0.5, 2]:
        found = row_images(dataset_of(expected.reshape(300, -1)), None)
        np.testing.assert_array_equal(found, expected)
    assert row_images(dataset_of(images.reshape(300, -1)), "none") is None


def test_embeddings_and_spectra_of_a_square_width_are_not_images():
    noise = np.random.default_rng(0).normal(size=(300, 256))
    for X in noise, noise.cumsum(axis=1):
        assert row_images(dataset_of(X), None) is None
    assert row_images(dataset_of(noise), "8x32").shape == (300, 8, 32)
    with pytest.raises(ValueError, match="has 100 pixels, but the rows have 256"):
        row_images(dataset_of(noise), "10x10")


def test_a_column_of_files_is_found_beside_the_table_only_if_they_exist(tmp_path):
    frame = pl.DataFrame({"a": [0.5, 1.5, 3.5, 0.1], "image": [f"{i}.PNG" for i in range(4)]})
    dataset = prepare(Table(frame), ReadOptions(), source=tmp_path / "t.csv")
    assert row_images(dataset, None) is None
    (tmp_path / "1.PNG").touch()
    assert row_images(dataset, None) == [str(tmp_path / f"{i}.PNG") for i in range(4)]
    dataset = prepare(Table(frame.rename({"image": "face"})), ReadOptions(), source=tmp_path / "t")
    assert row_images(dataset, None) is None
    assert len(row_images(dataset, "face")) == 4
