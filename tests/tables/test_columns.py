"""Which columns become features, labels and ids, and how they are prepared."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from steermap.tables.building import prepare
from steermap.tables.csv_writer import write_csv
from steermap.tables.formats.detection import read_batches
from steermap.tables.options import ReadOptions
from steermap.tables.preparation import Preparation
from steermap.tables.reading import read_dataset
from steermap.tables.table import Table

N = 40
X = np.random.default_rng(0).normal(size=(N, 3)).round(6)


@pytest.fixture
def read(tmp_path):
    def read(extra, **options):
        path = tmp_path / "table.csv"
        pl.DataFrame({**extra, "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]}).write_csv(path)
        return read_dataset(path, ReadOptions(**options))

    return read


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", np.arange(N)[::-1] * 3),
        ("Unnamed: 0", np.arange(N) * 2),
        ("n", np.arange(1, N + 1)),
        ("patientID", np.arange(N) * 17 + 5),
        ("sample_id", [f"{i:05}" for i in range(N)]),
        ("id", [str(2**62 + i) for i in range(N)]),
        ("who", [f"row {i}" for i in range(N)]),
    ],
)
def test_an_id_is_kept_exactly_and_is_no_feature(read, name, values):
    dataset = read({name: values})
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.ids.to_list() == [str(value) for value in values]


@pytest.mark.parametrize("name", ["lipid", "citric acid", "refractive index", "size", "grid"])
def test_a_measurement_is_not_taken_for_an_id(read, name):
    assert name in read({name: np.arange(N) * 7 % 53 + 3}).preparation.features


def test_each_column_left_out_is_named_with_its_reason(read):
    dataset = read(
        {
            "town": ["Oslo", "Rome"] * 20,
            "seen": ["31.01.2024", "01.02.2024"] * 20,
            "birth_date": [19990131, 20010201] * 20,
            "site_id": [3, 4] * 20,
            "nothing": [None] * N,
            "flag": [True, False] * 20,
        },
        exclude=["B"],
    )
    assert dataset.preparation.features == ["flag", "a", "c"]
    assert [line for line in dataset.notes if line.startswith("Left out")] == [
        "Left out (text, which `categorical=` can add): town.",
        "Left out (dates): seen, birth_date.",
        "Left out (an id): site_id.",
        "Left out (empty): nothing.",
        "Left out (by `exclude=`): b.",
    ]
    assert dataset.kept.columns == ["town", "seen", "site_id"]


def test_numbers_with_units_are_not_dropped_in_silence(read):
    with pytest.raises(ValueError, match="'mass' has a unit"):
        read({"mass": [f"{i} kg" for i in range(N)]})
    with pytest.warns(UserWarning, match="'dose' is left out.* first in row 0 "):
        read({"dose": ["5 mg", "10 mg"] * (N // 2)})


def test_columns_are_chosen_by_name_position_or_pattern(read):
    extra = {"PC1": X[:, 0], "PC2": X[:, 1], "x, y": X[:, 2]}
    chosen = read(extra, columns=["pc*,-1", "x, y"], exclude=["1"]).preparation.features
    assert chosen == ["PC1", "c", "x, y"]
    with pytest.raises(
        ValueError, match=r"`label=`: there is no column 'speces'. Did you mean 'species'"
    ):
        read({"species": ["x"] * N}, label="speces")
    with pytest.raises(ValueError, match="'species' is text"):
        read({"species": ["x"] * N}, columns=["species"])


@pytest.mark.parametrize(
    "spell", [lambda v: str(v.tolist()), str, lambda v: " ".join(map(str, v)), repr]
)
def test_a_column_of_vectors_is_the_features(read, spell):
    vectors = np.random.default_rng(1).normal(size=(N, 24)).round(4) * np.arange(1, 25)
    dataset = read({"text": ["x"] * N, "embedding": [spell(vector) for vector in vectors]})
    np.testing.assert_allclose(dataset.X, vectors, rtol=1e-7)


def test_a_vector_that_was_printed_without_its_middle_is_refused(read):
    with pytest.raises(ValueError, match="Save the vectors again in full"):
        read({"embedding": [str(np.arange(2000) / 7)] * N})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2.", "10.", "2.0", "-1"], [2, 10, 2, None]),
        (["-1", "1", "1", ""], [-1, 1, 1, None]),
        (["x", "NA", "None", "?"], ["x", None, "None", None]),
        (["01", "1", "1.1", "1.10"], ["01", "1", "1.1", "1.10"]),
        (["é", "e\u0301", "=1+1", "0"], ["é", "é", "=1+1", "0"]),
    ],
)
def test_labels_keep_their_meaning(read, cells, expected):
    labels = read({"kind": cells * 10}, label="kind").labels
    assert labels.decode(labels.codes).tolist() == expected * 10


def test_doubtful_labels_get_a_warning(read):
    with pytest.warns(UserWarning, match="letter case.* 'Cat' and 'cat'"):
        assert len(read({"kind": ["cat", "Cat"] * 20}, label="kind").labels.classes) == 2
    with pytest.warns(UserWarning, match="40 values in 40 rows"):
        read({}, label="a")


def embeddings():
    vectors = np.random.default_rng(0).normal(size=(200, 96))
    vectors[:, 7] *= 40
    return vectors


def pixels():
    return load_digits().data


@pytest.mark.parametrize(
    "make",
    [
        lambda: load_iris().data,
        pixels,
        lambda: 255 - 15 * pixels(),
        embeddings,
        lambda: PCA(60).fit_transform(pixels()),
        lambda: PCA(60).fit_transform(pixels())[:300],
        lambda: PCA(4).fit_transform(load_wine().data),
        lambda: np.random.default_rng(0).poisson(np.geomspace(0.01, 500, 300), size=(100, 300)),
    ],
)
def test_columns_of_one_unit_are_left_alone(make):
    matrix = make()
    dataset = prepare(Table(pl.DataFrame(), matrix, named=False), ReadOptions())
    np.testing.assert_array_equal(dataset.X, matrix)


@pytest.mark.parametrize(
    "make",
    [
        lambda: load_wine().data,
        lambda: load_breast_cancer().data,
        lambda: X * [1000, 1, 0.001],
        lambda: np.column_stack([np.random.default_rng(0).integers(0, 2, (N, 30)), 1e4 * X[:, 0]]),
    ],
)
def test_columns_in_different_units_are_standardised(make):
    table = Table(pl.DataFrame(), matrix := make(), named=False)
    dataset = prepare(table, ReadOptions())
    np.testing.assert_allclose(dataset.X, StandardScaler().fit_transform(matrix), atol=1e-12)
    assert "Standardised" in dataset.notes[-1]
    np.testing.assert_array_equal(prepare(table, ReadOptions(scale="none")).X, matrix)


def test_sparse_data_is_scaled_without_being_filled_in():
    matrix = sparse.csr_array(np.where(X > 0, X, 0))
    dataset = prepare(Table(pl.DataFrame(), matrix, named=False), ReadOptions(scale="standard"))
    expected = StandardScaler(with_mean=False).fit_transform(matrix)
    np.testing.assert_allclose(dataset.X.toarray(), expected.toarray())


@pytest.fixture
def fitted():
    frame = pl.DataFrame({"id": range(N), "a": X[:, 0], "b": 1e3 * X[:, 1], "kind": ["x"] * N})
    frame[3, "b"] = None
    dataset = prepare(Table(frame), ReadOptions(label="kind"))
    saved = json.loads(json.dumps(dataset.preparation.to_dict()))
    return frame, dataset.X, Preparation.from_dict(saved)


@pytest.mark.filterwarnings("ignore:missing values")
def test_a_row_is_prepared_alike_in_any_batch_order_or_form(fitted, tmp_path):
    frame, matrix, preparation = fitted
    alone = [preparation.matrix(frame[row : row + 1]) for row in range(N)]
    np.testing.assert_array_equal(np.vstack(alone), matrix)
    other = frame.select(pl.col("b").alias("B"), pl.lit(5).alias("extra"), "a", "id")
    (tmp_path / "new.csv").write_text(other.write_csv(separator=";").replace(".", ","))
    (batch,) = read_batches(tmp_path / "new.csv", preparation.options)
    np.testing.assert_array_equal(preparation.matrix(batch), matrix)
    assert preparation.ids(batch).to_list() == [str(row) for row in range(N)]


def test_new_rows_that_do_not_fit_are_refused(fitted):
    frame, _, preparation = fitted
    with pytest.raises(ValueError, match=r"lacks 1 column .*: b. Did you mean 'bb'"):
        preparation.matrix(frame.rename({"b": "bb"}))
    with pytest.raises(ValueError, match=r"row 100 .*holds 'x'"):
        preparation.matrix(Table(frame.with_columns(a="kind"), first_row=100))
    with pytest.raises(ValueError, match="matched by position"):
        preparation.matrix(Table(frame.with_columns(more="a"), named=False))


def test_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "-1.5", "-1e-3", "a=b", None]
    frame = pl.DataFrame({"=h": cells, "k": pl.Series(cells, dtype=pl.Categorical), "x": -1.5})
    write_csv(frame, tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    expected = ["'" + cell for cell in cells[:6]] + cells[6:]
    assert written.to_dict(as_series=False) == {"'=h": expected, "k": expected, "x": [-1.5] * 10}
