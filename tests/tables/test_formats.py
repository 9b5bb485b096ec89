"""Workbooks, Parquet, NumPy, AnnData, labels files and distances."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from steermap.tables.formats.detection import read_batches
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset

N = 12
X = np.random.default_rng(0).normal(size=(N, 3)).round(12)
KINDS = ["x", "None", "z"] * 4
IDS = [f"r{row}" for row in range(N)]
ROWS = [
    ["who", "a", "b", "c", "kind"],
    *([i, *x, k] for i, x, k in zip(IDS, X, KINDS, strict=True)),
]


def read(path, **options):
    return read_dataset(path, ReadOptions(**options))


def labels_of(dataset):
    return dataset.labels.decode(dataset.labels.codes).tolist()


def workbook(path, sheets):
    if path.suffix == ".xls":
        book = pytest.importorskip("xlwt").Workbook()
    else:
        book = pytest.importorskip("xlsxwriter").Workbook(path)
    for name, rows in sheets.items():
        sheet = book.add_sheet(name) if path.suffix == ".xls" else book.add_worksheet(name)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if cell is not None:
                    sheet.write(row, column, cell)
    book.save(path) if path.suffix == ".xls" else book.close()
    return path


@pytest.mark.parametrize("name", ["book.xlsx", "book.xls"])
@pytest.mark.parametrize("above", [[], [[], []], [[], ["Birds"], []]])
def test_a_sheet_is_found_under_titles_and_among_notes(tmp_path, name, above):
    rows = [[None, *cells] for cells in [*above, *ROWS[:4], [], *ROWS[4:]]]
    path = workbook(tmp_path / name, {"notes": [["About"], ["Version", 2]], "no": [], "data": rows})
    dataset = read(path, label="kind")
    np.testing.assert_array_equal(dataset.X, X)
    assert (dataset.ids.to_list(), labels_of(dataset)) == (IDS, KINDS)


def test_a_word_in_a_sheet_costs_the_other_cells_no_digits(tmp_path):
    values = [1.234567e-12 * (row + 1) for row in range(9)]
    path = workbook(tmp_path / "book.xlsx", {"s": [["a"], *([v] for v in values), ["?"]]})
    with pytest.warns(UserWarning, match="every feature is missing"):
        np.testing.assert_allclose(read(path).X[:9, 0], values, rtol=1e-14)


def test_several_tables_in_a_workbook_are_not_passed_over_in_silence(tmp_path):
    path = workbook(tmp_path / "book.xlsx", {"first": ROWS, "second": ROWS[:10]})
    with pytest.warns(UserWarning, match="sheet="):
        assert len(read(path).X) == N
    assert len(read(path, sheet="Second").X) == len(read(path, sheet="1").X) == 9
    with pytest.raises(ValueError, match="Did you mean 'second'"):
        read(path, sheet="secnd")


@pytest.mark.parametrize("dtype", [pl.List(pl.Float32), pl.Array(pl.Float32, 3)])
def test_parquet_embeddings_stay_single_precision(tmp_path, dtype):
    columns = {"day": datetime.date(2024, 1, 1), "words": [3, 900] * 6, "tags": [["a"]] * N}
    frame = pl.DataFrame({"who": IDS, "v": pl.Series(X.tolist(), dtype=dtype), **columns})
    frame.write_parquet(tmp_path / "v [1].parquet")
    dataset = read(tmp_path / "v [1].parquet")
    np.testing.assert_array_equal(dataset.X, X.astype(np.float32), strict=True)
    assert dataset.ids.to_list() == IDS


def test_a_partitioned_folder_is_one_table(tmp_path):
    frame = pd.DataFrame(X, columns=list("abc")).assign(kind=sorted(KINDS))
    frame.to_parquet(tmp_path / "parts", partition_cols=["kind"], index=False)
    (tmp_path / "parts" / "_SUCCESS").touch()
    dataset = read(tmp_path / "parts", label="kind")
    np.testing.assert_array_equal(dataset.X, X)
    assert labels_of(dataset) == sorted(KINDS)
    starts = [batch.first_row for batch in read_batches(tmp_path / "parts", ReadOptions())]
    assert starts == [0, 4, 8]


def test_partition_values_are_decoded_and_outer_folders_are_not_columns(tmp_path):
    kinds = ["CD4+ T"] * 4 + ["007"] * 4 + [None] * 4
    frame = pd.DataFrame(X, columns=list("abc")).assign(kind=kinds, id=range(N))
    frame.to_parquet(folder := tmp_path / "run=1" / "parts", partition_cols=["kind"], index=False)
    dataset = read(folder, label="kind")
    assert labels_of(dataset) == [kinds[int(row)] for row in dataset.ids]
    assert dataset.preparation.columns == ["a", "b", "c", "id", "kind"]


def test_a_filtered_pandas_index_is_no_feature(tmp_path):
    pd.DataFrame(X, columns=list("abc"), index=np.arange(N) ** 2).to_parquet(tmp_path / "t.parquet")
    np.testing.assert_array_equal(read(tmp_path / "t.parquet").X, X)


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "f2", "u1", "i8", "?"])
def test_npy_of_any_type_and_shape(tmp_path, dtype):
    images = np.asfortranarray(np.random.default_rng(0).integers(0, 2, (N, 2, 3)).astype(dtype))
    np.save(tmp_path / "images.npy", images)
    np.testing.assert_array_equal(read(tmp_path / "images.npy").X, images.reshape(N, 6))


def test_a_column_of_an_array_can_be_the_label(tmp_path):
    np.save(tmp_path / "x.npy", np.column_stack([X, np.arange(N) % 2]))
    dataset = read(tmp_path / "x.npy", label="-1", exclude=["0"])
    np.testing.assert_array_equal(dataset.X, X[:, 1:])
    assert labels_of(dataset) == [0, 1] * 6
    (again,) = read_batches(tmp_path / "x.npy", dataset.preparation.options)
    np.testing.assert_array_equal(dataset.preparation.matrix(again), X[:, 1:])


def test_npz_dense_and_sparse(tmp_path):
    np.savez(tmp_path / "d.npz", X=X, y=KINDS, names=IDS, other=X[:, :2])
    dataset = read(tmp_path / "d.npz")
    np.testing.assert_array_equal(dataset.X, X)
    assert (dataset.ids.to_list(), labels_of(dataset)) == (IDS, KINDS)
    assert read(tmp_path / "d.npz", use_rep="other").X.shape == (N, 2)
    for form in sparse.csr_array, sparse.csc_matrix, sparse.coo_array:
        sparse.save_npz(tmp_path / "s.npz", form(X))
        np.testing.assert_array_equal(read(tmp_path / "s.npz").X.toarray(), X)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": X, "y": np.array(KINDS, dtype=object)}, "y in .* pickled.*astype"),
        ({"X": X, "y": KINDS[1:]}, "one label per row"),
        ({"u": X, "v": X}, "use_rep="),
        ({"X": X * 1j}, "complex"),
        ({"X": X[:0]}, "shape"),
        (
            {"format": "csr", "shape": [2, 2], "data": [1.0], "indices": [9], "indptr": [0, 1, 1]},
            "ind",
        ),
    ],
)
def test_a_bad_archive_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "bad.npz")


def test_h5ad_uses_stored_components_unless_told_otherwise(tmp_path):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"kind": pd.Categorical([None, *KINDS[1:]]), "depth": range(N)}, index=IDS)
    adata = anndata.AnnData(sparse.csr_matrix(X), obs, obsm={"X_pca": X[:, :2] * [100, 1]})
    adata.var_names = ["g1", "g2", "g3"]
    adata.write_h5ad(path := tmp_path / "cells.h5ad")
    dataset = read(path, label="kind")
    np.testing.assert_array_equal(dataset.X, adata.obsm["X_pca"])
    assert (dataset.ids.to_list(), labels_of(dataset)) == (IDS, [None, *KINDS[1:]])
    genes = read(path, use_rep="X").preparation
    adata[:, ::-1].copy().write_h5ad(tmp_path / "reversed.h5ad")
    (batch,) = read_batches(tmp_path / "reversed.h5ad", genes.options)
    np.testing.assert_array_equal(genes.matrix(batch).toarray(), X)
    with pytest.raises(ValueError, match="Did you mean 'X_pca'"):
        read(path, use_rep="X_pc")


@pytest.mark.parametrize("header", ["", "kind\n"])
def test_a_labels_file_keeps_its_first_line_and_its_blank_ones(tmp_path, header):
    np.save(tmp_path / "x.npy", X)
    kinds = ["a, b", "", "c"] * 3 + ["c", "c", ""]
    (tmp_path / "y.txt").write_text(header + "\n".join(kinds) + "\n")
    dataset = read(tmp_path / "x.npy", labels=str(tmp_path / "y.txt"))
    assert labels_of(dataset) == [kind or None for kind in kinds]


def test_a_labels_file_is_matched_by_id_if_it_can_be(tmp_path):
    pl.DataFrame(X, schema=list("abc")).insert_column(0, pl.Series("who", IDS)).write_csv(
        tmp_path / "x.csv"
    )
    pl.DataFrame({"name": IDS, "kind": KINDS}).reverse().write_csv(tmp_path / "y.csv")
    assert labels_of(read(tmp_path / "x.csv", labels=str(tmp_path / "y.csv"))) == KINDS
    np.save(tmp_path / "y.npy", np.arange(5))
    with pytest.raises(ValueError, match="has 5 rows, but the data has 12"):
        read(tmp_path / "x.csv", labels=str(tmp_path / "y.npy"))


@pytest.mark.parametrize("names", [IDS, range(N)])
def test_a_table_of_distances_is_recognised(tmp_path, names):
    distances = cdist(X, X)
    pd.DataFrame(distances, list(names), list(names)).to_csv(path := tmp_path / "d.csv")
    dataset = read(path)
    assert dataset.precomputed
    np.testing.assert_array_equal(dataset.X, distances)
    assert not read(path, precomputed=False).precomputed
    with pytest.raises(ValueError, match="must be square"):
        read(path, precomputed=True, exclude=["1"])
