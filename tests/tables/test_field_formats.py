"""Formats of single-cell biology and machine learning, each written by its usual library."""

import gzip
import json
import sys

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

from steermap.tables.formats.detection import read_batches, read_table
from steermap.tables.options import ReadOptions
from steermap.tables.parts import cut
from steermap.tables.reading import read_dataset
from steermap.validation.matrix import to_dense

anndata = pytest.importorskip("anndata")
h5py = pytest.importorskip("h5py")

RNG = np.random.default_rng(0)
X = RNG.poisson(1.5, size=(24, 6))
CELLS = ["".join(RNG.choice(list("ACGT"), 16)) + "-1" for _ in X]
GENES = ["CD3E", "NA", "MS4A1", "LYZ", "GNLY", "PPBP"]
KINDS = ["1", "2", "3"] * 8


def read(path, **options):
    return read_dataset(path, ReadOptions(recipe="none", scale="none", **options))


def labels_of(dataset):
    return list(map(str, dataset.labels.decode(dataset.labels.codes)))


def tenx(path, prefix="", end="", genes=GENES, types=None):
    path.mkdir(exist_ok=True)
    opener = gzip.open if end else open
    with opener(path / f"{prefix}matrix.mtx{end}", "wb") as file:
        io.mmwrite(file, sparse.coo_array(X.T))
    features = pd.DataFrame({"id": "ENSG", "symbol": genes} | ({"type": types} if types else {}))
    names = {"features" if types else "genes": features, "barcodes": pd.Series(CELLS)}
    for name, frame in names.items():
        frame.to_csv(path / f"{prefix}{name}.tsv{end}", sep="\t", header=False, index=False)
    return path


def tenx_hdf5(path, groups=("matrix",)):
    counts = sparse.csc_array(X.T)
    with h5py.File(path, "w") as file:
        for name in groups:
            parts = {"data": counts.data, "indices": counts.indices.astype(np.int64)}
            parts |= {"indptr": counts.indptr, "shape": counts.shape, "barcodes": np.bytes_(CELLS)}
            if name == "matrix":
                parts["features/name"] = parts["features/id"] = np.bytes_(GENES)
                parts["features/feature_type"] = np.bytes_(["Gene Expression"] * 6)
            else:
                parts["gene_names"] = parts["genes"] = np.bytes_(GENES)
            for part, values in parts.items():
                file[f"{name}/{part}"] = values
    return path


def cells(matrix=X, **more):
    obs = pd.DataFrame({"label": pd.Categorical(KINDS)}, index=CELLS)
    return anndata.AnnData(sparse.csr_matrix(matrix), obs, pd.DataFrame(index=GENES), **more)


def records():
    rows = zip(CELLS, KINDS, X.astype(float).tolist(), strict=True)
    return [{"id": cell, "label": kind, "vector": x} for cell, kind, x in rows]


def arrow_stream(path):
    table = pa.Table.from_pylist(records())
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=8)


def weka(path):
    attributes = [*((gene, "REAL") for gene in GENES), ("kind", ["1", "2", "3"])]
    rows = [[*x, kind] for x, kind in zip(X.tolist(), KINDS, strict=True)]
    path.write_text(arff.dumps({"relation": "cells", "attributes": attributes, "data": rows}))


def word2vec(path):
    with path.open("w") as file:
        file.write("24 6\n")
        pd.DataFrame(X, CELLS, dtype=float).to_csv(file, sep=" ", header=False)


def with_file(write):
    def write_path(path):
        with path.open("wb") as file:
            write(file)

    return write_path


# Each format's writer, and whether the file has ids, and labels that are found or must be named.
FORMATS = {
    "10x v2": (tenx, True, None),
    "10x v3": (lambda path: tenx(path, "GSM1_", ".gz", types=["Gene Expression"] * 6), True, None),
    "10x HDF5 v2": (lambda path: tenx_hdf5(path, ["hg19"]), True, None),
    "10x HDF5 v3": (tenx_hdf5, True, None),
    "h5ad": (lambda path: cells().write_h5ad(path), True, "named"),
    "zarr": (lambda path: cells().write_zarr(path), True, "named"),
    "sparse mtx": (with_file(lambda file: io.mmwrite(file, sparse.coo_array(X))), False, None),
    "dense mtx": (with_file(lambda file: io.mmwrite(file, X)), False, None),
    "JSON Lines": (
        lambda path: pd.DataFrame(records()).to_json(path, orient="records", lines=True),
        True,
        "named",
    ),
    "Feather": (lambda path: feather.write_feather(pd.DataFrame(records()), path), True, "named"),
    "Arrow stream": (arrow_stream, True, "named"),
    "word2vec": (word2vec, True, None),
    "MATLAB": (
        with_file(lambda file: io.savemat(file, {"fea": X, "gnd": list(map(int, KINDS))})),
        False,
        "found",
    ),
    "sparse MATLAB": (
        with_file(
            lambda file: io.savemat(
                file,
                {"X": sparse.csc_array(X * 1.0), "y": np.array(KINDS, object)},
                do_compression=True,
            )
        ),
        False,
        "found",
    ),
    "ARFF": (weka, False, "found"),
    "LIBSVM": (
        with_file(lambda file: dump_svmlight_file(X, list(map(int, KINDS)), file, comment="a")),
        False,
        "found",
    ),
}
pytestmark = pytest.mark.filterwarnings("ignore:Writing zarr v2")


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_gives_back_what_was_written(tmp_path, name):
    write, has_ids, labels = FORMATS[name]
    write(path := tmp_path / "data")
    dataset = read(path, label="label" if labels == "named" else None)
    np.testing.assert_array_equal(to_dense(dataset.X), X)
    assert dataset.ids.to_list() == (CELLS if has_ids else list(map(str, range(24))))
    assert (labels_of(dataset) if dataset.labels else None) == (KINDS if labels else None)
    (part,) = cut(path, dataset.preparation.options)
    np.testing.assert_array_equal(to_dense(dataset.preparation.matrix(part.read())), X)
    if name.startswith(("10x", "h5ad", "zarr")):
        table = part.read()
        assert (table.matrix_names, table.usual_recipe) == (GENES, "counts")
        assert table.matrix.data.itemsize == table.matrix.indices.itemsize == 4


@pytest.mark.parametrize("name", FORMATS)
def test_a_truncated_file_is_refused(tmp_path, name):
    FORMATS[name][0](path := tmp_path / "data")
    file = next(path.glob("X/data/**/0" if name == "zarr" else "*matrix*"), path)
    content = file.read_bytes()
    end = content.rindex(b":") + 1 if name == "LIBSVM" else len(content) * 9 // 10
    file.write_bytes(content[:end])
    with pytest.raises(ValueError, match="cut short"):
        read(path)


def test_a_cut_that_leaves_a_valid_line_draws_a_warning(tmp_path):
    (path := tmp_path / "data").write_text("1 1:0.5 3:1.25\n0 2:0.1 3:4.7")
    with pytest.warns(UserWarning, match="no line end"):
        read_table(path, ReadOptions())


def test_matrix_market_numbers_are_read_whole_or_refused(tmp_path):
    def market(text):
        (tmp_path / "data").write_text(f"%%MatrixMarket matrix {text}\n")
        return to_dense(read_table(tmp_path / "data", ReadOptions()).matrix).tolist()

    assert market("coordinate integer general\n% a, b\n1 2 1\n1 2 1e+05") == [[0, 100_000]]
    assert market("array real symmetric\n2 2\n1\n2\n3") == [[1, 2], [2, 3]]
    with pytest.raises(ValueError, match="cut short"):
        market("array real symmetric\n2 2\n1\n2")
    with pytest.raises(ValueError, match="comma in the line '1 2 1,5'"):
        market("coordinate real general\n1 2 1\n1 2 1,5")


def test_transposed_features_may_be_named_by_numbers(tmp_path):
    frame = pd.DataFrame(X.T, range(400, 460, 10), [f"s{row}" for row in range(24)])
    frame.to_csv(path := tmp_path / "data.csv")
    assert read(path, transpose=True).preparation.features[:2] == ["400", "410"]
    frame.to_csv(path, index_label="nm")
    with pytest.warns(UserWarning, match="'nm' is read as a sample"):
        read_table(path, ReadOptions(transpose=True))


def test_tenx_reads_one_type_of_feature_and_numbers_repeated_symbols(tmp_path):
    types = ["Gene Expression"] * 4 + ["Antibody Capture"] * 2
    path = tenx(tmp_path / "run", genes=list("ABACAB"), types=types)
    genes = read(path)
    assert genes.preparation.features == ["A", "B", "A_2", "C"]
    assert "2 of Antibody Capture" in " ".join(genes.notes)
    np.testing.assert_array_equal(read(path, use_rep="antibody capture").X.toarray(), X[:, 4:])


def test_tenx_samples_are_named_and_genomes_never_mixed(tmp_path):
    path = tenx(tenx(tmp_path / "geo", "a_"), "b_")
    assert read(path).study["sample"].to_list() == ["a"] * len(CELLS) + ["b"] * len(CELLS)
    assert read(path / "b_matrix.mtx", transpose=True).ids.to_list() == CELLS
    (path / "b_barcodes.tsv").write_text("\n".join(CELLS[1:]))
    with pytest.raises(ValueError, match="23 lines, but the matrix has 24 columns"):
        read(path / "b_matrix.mtx")
    path = tenx_hdf5(tmp_path / "mix.h5", ["hg19", "mm10"])
    with pytest.raises(ValueError, match="several genomes: hg19, mm10"):
        read(path)
    assert read(path, use_rep="mm10").preparation.options.use_rep == "mm10"


def test_stored_components_call_for_no_recipe(tmp_path):
    cells(obsm={"X_pca": X[:, :2] / 2}).write_h5ad(path := tmp_path / "cells.h5ad")
    assert read_table(path, ReadOptions()).usual_recipe is None


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = tenx_hdf5(tmp_path / "counts.h5")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ValueError, match=r"pip install 'steermap\[anndata\]'"):
        read(path)


def test_new_libsvm_rows_need_not_use_the_first_and_last_index(tmp_path):
    (tmp_path / "train").write_text("1 0:1 3:2\n2 1:5\n1 2:7\n")
    (tmp_path / "new").write_text("1\n1 1:4 2:3\n")
    preparation = read(tmp_path / "train").preparation
    (batch,) = read_batches(tmp_path / "new", preparation.options)
    assert preparation.matrix(batch).toarray().tolist() == [[0, 0, 0, 0], [0, 4, 3, 0]]


def test_json_lines_may_nest_and_omit_fields(tmp_path):
    rows = [{"v": [1, 2], "meta": {"kind": "NaN b"}}, {"v": ["0.5", np.nan]}]
    (path := tmp_path / "data").write_text("# Export\n" + "\n\n".join(map(json.dumps, rows)))
    found = read_table(path, ReadOptions()).frame.to_dict(as_series=False)
    assert found == {"v": [[1, 2], [0.5, None]], "meta.kind": ["NaN b", None]}


def test_arff_as_weka_allows_it(tmp_path):
    lines = [
        "% Note",
        "@RELATION\tr",
        "@attribute 'a b'\tinteger [0,9]",
        "@attribute class {é,'x y'}",
    ]
    lines += ['@attribute on date "yyyy-MM-dd"', "@attribute c real", "@data"]
    lines += ["1.5, é, 2020-01-02, ?", "% Note", "{1 'x y', 2 2020-01-03, 3 4}"]
    (path := tmp_path / "data").write_text("\n".join(lines), "utf-8")
    table = read_table(path, ReadOptions())
    assert table.frame.rows() == [(1.5, "é", "2020-01-02", None), (0, "x y", "2020-01-03", 4)]
    assert table.default_label == "class"


@pytest.mark.parametrize(
    ("start", "message"), [(b"MATLAB 7.3 MAT-file", "-v7"), (b"FEA1\0\0", "version 1 of Feather")]
)
def test_an_unsupported_version_is_named(tmp_path, start, message):
    (path := tmp_path / "data").write_bytes(start + bytes(600))
    with pytest.raises(ValueError, match=message):
        read(path)


BY_GENE = pd.DataFrame(X.T, GENES, CELLS)
TRANSPOSED = {
    "pandas": (lambda path: BY_GENE.to_csv(path), True),
    "R": (lambda path: BY_GENE.to_csv(path, sep="\t", index_label=False), True),
    "annotated": (lambda path: BY_GENE.assign(note="x y").to_csv(path, index_label="gene"), True),
    "Parquet": (lambda path: BY_GENE.to_parquet(path), True),
    "h5ad": (lambda path: cells().T.write_h5ad(path), True),
    "npy": (with_file(lambda file: np.save(file, X.T)), False),
    "npz": (with_file(lambda file: np.savez(file, X=X.T, y=KINDS)), False),
    "MATLAB": (with_file(lambda file: io.savemat(file, {"X": X.T, "y": KINDS})), False),
    "mtx": (with_file(lambda file: io.mmwrite(file, sparse.coo_array(X.T))), False),
}


@pytest.mark.parametrize("name", TRANSPOSED)
def test_transposing_makes_rows_of_the_columns(tmp_path, name):
    write, named = TRANSPOSED[name]
    write(path := tmp_path / "data")
    dataset = read(path, transpose=True)
    np.testing.assert_array_equal(to_dense(dataset.X), X)
    (part,) = cut(path, ReadOptions(transpose=True))
    np.testing.assert_array_equal(to_dense(dataset.preparation.matrix(part.read())), X)
    if name in ("npz", "MATLAB"):
        assert labels_of(dataset) == KINDS
    if named:
        assert (dataset.ids.to_list(), dataset.preparation.features) == (CELLS, GENES)
        with pytest.raises(ValueError, match=r"look like cell barcodes.*transpose"):
            read(path)


@pytest.mark.parametrize("position", [0, 6])
def test_a_transposed_row_of_words_can_be_the_label(tmp_path, position):
    frame = pd.DataFrame(X, CELLS, GENES)
    frame.insert(position, "kind", kinds := ["B", "T", "NK"] * 8)
    frame.T.to_csv(path := tmp_path / "data.csv")
    dataset = read(path, transpose=True, label="kind")
    np.testing.assert_array_equal(dataset.X, X)
    assert labels_of(dataset) == kinds


def test_totals_are_neither_a_gene_nor_a_cell(tmp_path):
    frame = BY_GENE.assign(Total=BY_GENE.sum(axis=1))
    frame.loc["Total"] = frame.sum()
    frame.to_csv(path := tmp_path / "data.csv")
    with pytest.warns(UserWarning, match="holds the totals"):
        np.testing.assert_array_equal(read(path, transpose=True).X, X)


def test_a_stray_word_in_a_transposed_table_is_located(tmp_path):
    frame = BY_GENE.astype(object)
    frame.iloc[3, 2] = "many"
    frame.to_csv(path := tmp_path / "data.csv")
    with pytest.raises(ValueError, match=f"{CELLS[2]}.*row 3 .*holds 'many'"):
        read(path, transpose=True)
