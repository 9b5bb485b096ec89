"""Reading a study: its roles, several files, and a table of samples."""

from dataclasses import replace
from pathlib import Path

import anndata
import flowio
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse

import steermap as sm
from steermap.tables.parts import cut
from steermap.tables.preparation import Preparation
from steermap.tables.sample_names import sample_files

RNG = np.random.default_rng(0)
ROWS = pl.DataFrame(RNG.normal(size=(30, 3)) * [1, 100, 1e4], ["x", "y", "z"])
COUNTS = RNG.poisson(2, (30, 12)).astype(np.float32)
GENES = [f"g{number}" for number in range(12)]
FILES = ["run_a.csv", "run_b.csv", "run_c.csv"]
SAMPLES = "file,day,dose,who\nrun_c.csv,02,1.5,Cy\nrun_a.csv,01,0,Al\nrun_b.csv,02,10,Bo\n"


@pytest.fixture(autouse=True)
def in_a_folder_of_three_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in zip(FILES, ROWS.iter_slices(10), strict=True):
        rows.write_csv(name)
    Path("samples.csv").write_text(SAMPLES)


def each(*values):
    return np.repeat(values, 10).tolist()


def write_tenx(folder, counts, genes):
    folder.mkdir(parents=True)
    io.mmwrite(folder / "matrix.mtx", sparse.coo_array(counts.T.astype(int)))
    (folder / "barcodes.tsv").write_text("".join(f"AC{n}-1\n" for n in range(len(counts))))
    (folder / "genes.tsv").write_text("".join(f"{gene}\t{gene}\n" for gene in genes))


def write_fcs(name, events):
    with Path(name).open("wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), ["Nd142Di", "Nd144Di"], ["CD4", "CD8"])


def new_study(data, source, **reading):
    options = replace(data.preparation.options, **reading)
    preparation = replace(Preparation.from_dict(data.preparation.to_dict()), options=options)
    tables = [part.read() for part in cut(source, options)]
    return pl.concat(preparation.study(t).with_columns(preparation.ids(t)) for t in tables)


@pytest.mark.parametrize("form", ["csv", "frame", "anndata"])
def test_roles_are_text_as_written_and_never_features(form):
    roles = pl.DataFrame({"s": each(1, 2, 3), "day": each("01", "1", "1"), "dose": each(0, 2.5, 5)})
    source = ROWS.hstack(roles)
    if form == "csv":
        source.write_csv(source := "all.csv")
    elif form == "anndata":
        source = anndata.AnnData(ROWS.to_numpy())
        for column in roles:
            source.obs[column.name] = column.to_list()
    data = sm.read(source, sample="s", batch="day,s", condition="dose", block="day", split="day")
    assert data.X.shape == (30, 3)
    assert data.study.to_dict(as_series=False) == {
        "sample": each("1", "2", "3"),
        "batch": each("01 / 1", "1 / 2", "1 / 3"),
        "condition": each(0.0, 2.5, 5.0),
        "block": each("01", "1", "1"),
        "split": each("01", "1", "1"),
    }
    assert set(data.kept.columns) == {"s", "day", "dose"}
    assert data.preparation.batch == ["day", "s"]


def test_a_missing_batch_is_a_group_and_a_missing_condition_an_error():
    table = ROWS.with_columns(c=pl.Series(each("none", "NA", None)))
    with pytest.warns(UserWarning, match="no value in 20 rows"):
        data = sm.read(table, batch="c")
    assert data.study["batch"].to_list() == each("none", "(missing)", "(missing)")
    for role in "sample", "condition", "block":
        with pytest.raises(ValueError, match="20 rows, the first being row 10 "):
            sm.read(table, **{role: "c"})
    with pytest.raises(ValueError, match="keeps out of every result"):
        sm.read(table, batch="c", exclude="c")


@pytest.mark.parametrize("source", [FILES, "run_*.csv", ["run_a.csv", "run_[bc].csv"]])
def test_files_give_the_matrix_of_their_rows_in_one_table(source):
    other = ROWS[10:20].select("z", "x", Y="y").write_csv(separator=";").replace(".", ",")
    Path("run_b.csv").write_text(other)
    data = sm.read(source)
    assert_allclose(data.X, sm.read(ROWS).X)
    assert data.study["sample"].to_list() == each("a", "b", "c")
    assert data.ids.to_list() == [f"{name}:{row}" for name in "abc" for row in range(10)]
    assert [file.name for file in data.files] == FILES


def test_counters_totals_and_positions_are_those_of_each_file():
    for name, rows in zip(FILES, ROWS.iter_slices(10), strict=True):
        table = rows.with_columns(n=pl.int_range(1, 11), kind=pl.lit(name[4]))
        table.write_csv(name)
    assert sm.read(FILES, label=-1).preparation.features == ["x", "y", "z"]
    for name, rows in zip(FILES, ROWS.iter_slices(10), strict=True):
        pl.concat([rows, rows.sum()]).with_columns(k=pl.Series([*"ababababab", "Total"])).write_csv(
            name
        )
    with pytest.warns(UserWarning, match="last row of 3 files"):
        data = sm.read(FILES)
    assert_allclose(data.X, sm.read(ROWS).X)
    assert data.study["sample"].to_list() == each("a", "b", "c")


def test_distinct_ids_are_kept_and_a_feature_that_a_file_lacks_is_named():
    table = ROWS.with_columns(id=pl.Series([f"p{n}" for n in range(30)]))
    table[:15].write_parquet("one.parquet")
    table[15:].drop("y").write_csv("two.csv")
    with pytest.warns(UserWarning, match="'two' lacks 'y'"):
        data = sm.read(["one.parquet", "two.csv"])
    assert_allclose(data.X, sm.read(ROWS.drop("y")).X)
    assert data.ids.to_list() == table["id"].to_list()


@pytest.mark.parametrize("below", ["", "outs/filtered_feature_bc_matrix"])
def test_a_folder_of_10x_folders(below):
    write_tenx(Path("study/mouse_1", below), COUNTS[:20], GENES)
    write_tenx(Path("study/mouse_2", below), COUNTS[20:, ::-1], GENES[::-1])
    Path("mice.csv").write_text("age,folder\n2,mouse_1\n1,mouse_2\n")
    data = sm.read("study", samples="mice.csv", condition="age")
    assert_array_equal(data.originals.values.toarray(), COUNTS)
    assert data.preparation.steps.counts is not None
    assert data.study["condition"].to_list() == each(2, 2, 1)
    assert (data.ids[0], data.ids[20]) == ("1:AC0-1", "2:AC0-1")


def test_a_folder_of_fcs_files():
    events = RNG.lognormal(4, 2, (400, 2)).astype(np.float32)
    Path("study").mkdir()
    write_fcs("study/a.fcs", events[:200])
    write_fcs("study/b.fcs", events[200:])
    assert_allclose(sm.read("study").X, np.arcsinh(events / 5), rtol=1e-5)
    write_fcs("study/c.fcs", np.arcsinh(events / 5))
    with pytest.raises(ValueError, match="'c' holds transformed events"):
        sm.read("study")


def test_components_of_separate_analyses_are_never_stacked():
    for name, counts in ("a.h5ad", COUNTS[:15]), ("b.h5ad", COUNTS[15:]):
        cells = anndata.AnnData(counts, obsm={"X_pca": counts[:, :3] - counts[:, :3].mean(axis=0)})
        cells.var_names = GENES
        cells.write_h5ad(name)
    assert sm.read("*.h5ad").preparation.features == GENES
    with pytest.raises(ValueError, match="their axes differ"):
        sm.read("*.h5ad", use_rep="X_pca")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["s_day10.fcs", "s_day11.fcs"], ["day10", "day11"]),
        (["x/a/cells.csv.gz", "x/b/cells.csv.gz"], ["a", "b"]),
        (["a.csv", "a.tsv"], ["csv", "tsv"]),
        (["a.csv", "a_2.csv"], ["a", "a_2"]),
    ],
)
def test_a_sample_is_named_by_the_words_that_differ(paths, names):
    assert [file.name for file in sample_files(list(map(Path, paths)), None)[0]] == names


@pytest.mark.parametrize("spelling", ["run_{}.csv", "RUN_{}", "C:\\data\\run_{}.csv", "{}"])
def test_a_table_of_samples_is_matched_by_name(spelling):
    table = pl.read_csv("samples.csv", infer_schema=False)
    table.with_columns(file=pl.Series(map(spelling.format, "cab"))).write_csv("samples.csv")
    data = sm.read(FILES, samples="samples.csv", batch="day", condition="dose", target="dose")
    assert data.study["batch"].to_list() == each("01", "02", "02")
    assert data.study["condition"].to_list() == each(0, 10, 1.5)
    assert_array_equal(data.target.values, each(0, 10, 1.5))
    assert data.kept.columns == ["sample", "day"]
    assert "samples.csv" not in str(data.preparation.to_dict())


@pytest.mark.parametrize(
    "text",
    [
        SAMPLES.replace(",", ";").replace("1.5", "1,5"),
        "sep=,\n" + SAMPLES,
        "\ufeffOur samples,,,\r\n\r\n" + SAMPLES.replace("\n", "\r\n"),
        SAMPLES.replace("file", ""),
    ],
)
def test_a_table_of_samples_as_spreadsheets_save_it(text):
    Path("samples.csv").write_bytes(text.encode())
    data = sm.read(FILES, samples="samples.csv", condition="dose")
    assert data.study["condition"].to_list() == each(0, 10, 1.5)


def test_a_word_among_the_numbers_of_a_condition_is_reported():
    Path("samples.csv").write_text(SAMPLES.replace("1.5", "about 2"))
    with pytest.warns(UserWarning, match="'about 2' is no number"):
        data = sm.read(FILES, samples="samples.csv", condition="dose")
    assert data.study["condition"].to_list() == each("0", "10", "about 2")


def test_a_table_of_samples_is_matched_to_a_column_of_the_data():
    Path("samples.csv").write_text("day,mouse\n2,1\n3,2\n1,3\n")
    table = ROWS.with_columns(mouse=pl.Series(each(1, 2, 3)))
    data = sm.read(table, sample="mouse", samples="samples.csv", batch="day")
    assert data.study["batch"].to_list() == each("2", "3", "1")


@pytest.mark.parametrize(
    ("source", "samples", "message"),
    [
        ([*FILES, "./run_a.csv"], SAMPLES, "given twice"),
        ("nothing_*.csv", SAMPLES, "no file matches"),
        ([*FILES, "other.csv"], SAMPLES, "no feature in common: 'other'"),
        ([*FILES, "bare.csv"], SAMPLES, "'bare' holds a table of 3 columns without a header"),
        (FILES, SAMPLES.replace("run_b", "run_x"), "no row for 1 file: 'b'"),
        (FILES, SAMPLES + "run_b,1,1,Di\n", "'b' has no row of its own"),
        (FILES, SAMPLES + "run_d,1,1,Di,5\n", "more cells in the row of 'run_d'"),
        (FILES, "", "has no rows"),
        (ROWS, SAMPLES, "Name the column"),
    ],
)
def test_bad_input(source, samples, message):
    ROWS.rename(str.upper).rename(lambda name: name * 2).write_csv("other.csv")
    ROWS.write_csv("bare.csv", include_header=False)
    Path("samples.csv").write_text(samples)
    with pytest.raises(ValueError, match=message):
        sm.read(source, samples="samples.csv")


def test_new_rows_have_a_known_batch_or_a_new_one():
    data = sm.read(FILES[:2], samples="samples.csv", batch="day")
    known = new_study(data, FILES[1:], samples="samples.csv")
    assert known.select("sample", "batch").unique().sort("sample").rows() == [
        ("b", "02"),
        ("c", "02"),
    ]
    assert known["id"].to_list() == [f"{name}:{row}" for name in "bc" for row in range(10)]
    assert new_study(data, "run_c.csv").row(0) == ("c", "new: c", "c:0")
    with pytest.raises(ValueError, match="no column 'site'"):
        new_study(data, "run_c.csv", batch=["site"])


def test_a_new_file_does_not_take_the_name_of_an_old_sample():
    data = sm.read(FILES, batch="sample")
    for name in "ab":
        ROWS.write_parquet(f"later_{name}.parquet")
    assert set(new_study(data, "later_*")["batch"]) == {"later_a", "later_b"}
    assert set(new_study(data, "run_b.csv")["batch"]) == {"b"}
