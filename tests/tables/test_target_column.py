"""The target and the colour are not features, but their numbers are parsed in the same way."""

import warnings

import numpy as np
import polars as pl
import pytest

from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset
from steermap.validation.labels import Labels

X = np.random.default_rng(0).integers(0, 9, (60, 2))
MASS = np.arange(60) * 1.25 + 0.5


def write(path, cells, sep=","):
    lines = [sep.join(map(str, row)) for row in zip(*X.T, cells, strict=True)]
    path.write_text("\n".join([sep.join(["a", "b", "mass"]), *lines]) + "\n")
    return path


@pytest.mark.parametrize("role", ["target", "color"])
@pytest.mark.parametrize(("sep", "mark"), [(",", "."), (";", ","), ("\t", ",")])
def test_decimal_commas_and_missing_values(tmp_path, role, sep, mark):
    cells = ["", "NA", "?", "-", *(str(value).replace(".", mark) for value in MASS[4:])]
    dataset = read_dataset(write(tmp_path / "t.csv", cells, sep), ReadOptions(**{role: "mass"}))
    np.testing.assert_array_equal(getattr(dataset, role).values, [np.nan] * 4 + list(MASS[4:]))
    np.testing.assert_array_equal(dataset.X, X)
    assert "a number from 5.5 to 74.25, with 4 missing values" in " ".join(dataset.notes)


@pytest.mark.parametrize("role", ["target", "color"])
@pytest.mark.parametrize(
    ("cell", "message"), [("heavy", "row 59 .*holds 'heavy'"), ("inf", "infinite in row 59 ")]
)
def test_a_cell_that_is_no_finite_number_is_named(tmp_path, role, cell, message):
    with pytest.raises(ValueError, match=f"`{role}=`: column 'mass' .*{message}"):
        read_dataset(write(tmp_path / "t.csv", [*MASS[:-1], cell]), ReadOptions(**{role: "mass"}))


def test_few_numbers_are_classes_as_a_colour_and_numbers_as_a_target(tmp_path):
    path = write(tmp_path / "t.csv", np.arange(60) % 3 - 1)
    assert isinstance(read_dataset(path, ReadOptions(color="mass")).color, Labels)
    assert read_dataset(path, ReadOptions(target="mass")).target.values[:3].tolist() == [-1, 0, 1]


def test_a_measurement_with_decimal_commas_as_label_draws_the_warning(tmp_path):
    path = write(tmp_path / "t.csv", [str(value).replace(".", ",") for value in MASS], ";")
    with pytest.warns(UserWarning, match="60 values.*each value a class.*target="):
        read_dataset(path, ReadOptions(label="mass"))


def test_a_thousand_class_codes_draw_no_warning(tmp_path):
    rng = np.random.default_rng(0)
    codes = np.r_[np.arange(1000), rng.integers(0, 1000, 2000)]
    pl.DataFrame({"a": rng.normal(size=3000), "code": codes}).write_csv(tmp_path / "t.csv")
    with warnings.catch_warnings(action="error"):
        dataset = read_dataset(tmp_path / "t.csv", ReadOptions(label="code"))
    assert len(dataset.labels.classes) == 1000


def test_a_row_of_totals_is_left_out_of_the_target_too(tmp_path):
    path = write(tmp_path / "t.csv", MASS)
    path.write_text(path.read_text() + f"{X[:, 0].sum()},{X[:, 1].sum()},{MASS.sum()}\n")
    with pytest.warns(UserWarning, match="totals"):
        np.testing.assert_array_equal(
            read_dataset(path, ReadOptions(target="-1")).target.values, MASS
        )


def test_a_target_may_come_from_an_array_or_a_labels_file(tmp_path):
    np.savez(tmp_path / "t.npz", X=X, y=MASS)
    np.save(tmp_path / "all.npy", np.column_stack([X, MASS]))
    np.save(tmp_path / "x.npy", X)
    pl.DataFrame({"mass": MASS, "kind": ["u", "v"] * 30}).write_csv(tmp_path / "about.csv")
    for name, options, label in [
        ("t.npz", ReadOptions(target="y"), None),
        ("all.npy", ReadOptions(target="-1", color="2"), None),
        ("x.npy", ReadOptions(target="mass", labels=str(tmp_path / "about.csv")), "kind"),
    ]:
        dataset = read_dataset(tmp_path / name, options)
        np.testing.assert_array_equal(dataset.target.values, MASS)
        np.testing.assert_array_equal(dataset.X, X)
        assert dataset.preparation.label == label
