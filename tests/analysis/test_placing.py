import dask.array as da
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import steermap as sm
from steermap.analysis import placing
from steermap.analysis.applying import apply
from steermap.model_file.saving import bundle, save_bundle
from steermap.tables import parts
from steermap.tables.preparation import Preparation
from steermap.tables.sampling import sample, sample_frames

NAMES = list("abcd")
ROWS, CLASSES = make_blobs(180, 4, centers=3, cluster_std=4, random_state=0)
X, y, NEW = ROWS[:60], np.array(["ant", "bee", "cat"])[CLASSES[:60]], ROWS[60:]
TABLE = pl.DataFrame(NEW, NAMES)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path):
    """Four Parquet files of 30 rows, and one of none."""
    (tmp_path / "rows").mkdir()
    for number in range(5):
        TABLE.slice(30 * number, 30).write_parquet(tmp_path / "rows" / f"{number}.parquet")
    return tmp_path / "rows"


@pytest.fixture
def model():
    return sm.PCA().fit(pl.DataFrame(X, NAMES))


def placed(model, data, **options):
    n_rows = apply(model, data, "out.parquet", **options)
    result = pl.read_parquet("out.parquet")
    assert len(result) == n_rows
    return result


def positions(result):
    return result.select("^map_.*$").to_numpy()


def test_the_columns_match_transform_novelty_and_a_plain_vote(model, folder):
    result = placed(model, folder, labels=y)
    assert " ".join(result.columns) == (
        "id map_1 map_2 novelty neighbor_label neighbor_share cluster cluster_name"
        " nearest_id nearest_distance is_copy copy_of"
    )
    assert result["id"].to_list() == [str(row) for row in range(120)]
    np.testing.assert_array_equal(positions(result), model.transform(TABLE))
    np.testing.assert_array_equal(result["novelty"], model.novelty(TABLE))
    ballots = y[cdist(NEW, X).argsort(axis=1)[:, :10]].tolist()
    winners = [max(row, key=row.count) for row in ballots]  # The first, so the nearest, of a tie.
    assert result["neighbor_label"].to_list() == winners
    assert result["neighbor_share"].to_list() == [max(map(r.count, r)) / 10 for r in ballots]


def test_unlabelled_neighbours_have_no_vote():
    line = np.arange(30.0)[:, None] * [1, 1]
    labels = [7, 7, -1, 9] + [-1] * 26
    result = placed(sm.PCA().fit(line), da.from_array(line[[3, 29]]), labels=labels)
    assert result.select("^neighbor_.*$").rows() == [(7, 2 / 3), (None, None)]


def test_without_labels_the_neighbours_columns_are_empty(model, folder):
    assert placed(model, folder).select("^neighbor_.*$").null_count().row(0) == (120, 120)


@pytest.mark.parametrize("kind", ["csv", "parquet", "npy", "npz", "xlsx", "dask"])
def test_every_format_and_any_cut_give_the_same_bits(kind, monkeypatch):
    monkeypatch.setattr(parts, "_MAX_ROWS", 50)
    monkeypatch.setattr(placing, "_ROWS_PER_BATCH", 17)
    table, name = TABLE.select(pl.all().round(6)), f"new.{kind}"
    model, rows = sm.TSNE(perplexity=10).fit(pl.DataFrame(X, NAMES)), table.to_numpy()
    writers = {
        "csv": table.write_csv,
        "parquet": table.write_parquet,
        "xlsx": table.write_excel,
        "npy": lambda name: np.save(name, rows),
        "npz": lambda name: np.savez(name, X=rows),
    }
    if kind != "dask":
        writers[kind](name)
    result = placed(model, da.from_array(rows, (41, 3)) if kind == "dask" else name)
    np.testing.assert_array_equal(positions(result), model.transform(table))
    assert result["id"].to_list() == [str(row) for row in range(120)]


def test_single_precision_sparse_and_precomputed_rows():
    counts = sparse.csr_array(ROWS.clip(0))
    np.save("single.npy", NEW.astype(np.float32))
    sparse.save_npz("sparse.npz", counts[60:])
    np.save("distances.npy", cdist(NEW, X))
    for model, name, rows in [
        (sm.PCA(3).fit(X.astype(np.float32)), "single.npy", NEW.astype(np.float32)),
        (sm.PCA().fit(counts[:60]), "sparse.npz", counts[60:]),
        (sm.MDS(metric="precomputed").fit(cdist(X, X)), "distances.npy", cdist(NEW, X)),
    ]:
        np.testing.assert_array_equal(positions(placed(model, name)), model.transform(rows))


def test_columns_are_matched_by_name(model):
    ids = [f"row {number}" for number in range(120)]
    TABLE.select("d", "b", "a", C="c", note=pl.lit("x"), ID=pl.Series(ids)).write_csv("new.csv")
    result = placed(model, "new.csv")
    np.testing.assert_array_equal(positions(result), model.transform(TABLE))
    assert result["id"].to_list() == ids
    assert set(placed(model, "new.csv", id="note")["id"]) == {"x"}
    assert list(model.feature_names_in_) == NAMES

    TABLE.drop("c").write_csv("new.csv")
    with pytest.raises(ValueError, match=r"lacks 1 column .*: c\."):
        placed(model, "new.csv")


def test_a_model_without_names_takes_columns_in_order_or_one_column_of_vectors():
    model = sm.PCA().fit(X)
    expected = model.transform(NEW)
    pl.DataFrame({"id": range(5, 125), "year": 2000, "vector": NEW.tolist()}).write_parquet("v.pq")
    result = placed(model, "v.pq")
    np.testing.assert_array_equal(positions(result), expected)
    assert result["id"][0] == "5"

    TABLE.select("d", "c", "b", "a", year=2000).write_csv("new.csv")
    with pytest.raises(ValueError, match=r"4 features can be matched only by position.*`columns=`"):
        placed(model, "new.csv")
    np.testing.assert_array_equal(positions(placed(model, "new.csv", columns=NAMES)), expected)


def test_a_table_without_a_header_is_matched_by_position(model):
    TABLE.with_row_index(offset=5).write_csv("bare.csv", include_header=False)
    result = placed(model, "bare.csv", id="0")
    np.testing.assert_array_equal(positions(result), model.transform(TABLE))
    assert result["id"][0] == "5"


def test_a_model_file_fills_and_scales_as_its_training_table_was():
    preparation = Preparation(features=NAMES, fill=[5.0] * 4, center=[1.0] * 4, scale=[2.0] * 4)
    model = sm.PCA().fit((X - 1) / 2)
    save_bundle(bundle(model, None, preparation), "m.steermap")
    pl.DataFrame([[None, 3.0], [1.0, 2.0], [7.0, 1.0], [3.0, 3.0]], NAMES).write_csv("new.csv")
    with pytest.warns(UserWarning, match="missing values are filled"):
        result = placed("m.steermap", "new.csv")
    np.testing.assert_array_equal(
        positions(result), model.transform([[2, 0, 3, 1], [1, 0.5, 0, 1]])
    )
    with pytest.raises(ValueError, match=r"row 0 .*of column 'a'"):
        placed("m.steermap", "new.csv", missing="error")


class Stopper:
    """Counts the parts that are placed, and stops a job as Ctrl-C would."""

    def __init__(self, monkeypatch):
        self.place, self.n_parts, self.limit = placing._placed_columns, 0, None
        monkeypatch.setattr(placing, "_placed_columns", self)

    def __call__(self, *arguments):
        if self.n_parts == self.limit:
            raise KeyboardInterrupt
        self.n_parts += 1
        return self.place(*arguments)

    def stop(self, model, data, after):
        self.n_parts, self.limit = 0, after
        with pytest.raises(KeyboardInterrupt):
            placed(model, data)
        self.n_parts, self.limit = 0, None


def test_a_stopped_job_places_only_the_missing_parts(model, folder, tmp_path, monkeypatch):
    expected, stopper = placed(model, folder), Stopper(monkeypatch)
    stopper.stop(model, folder, after=3)
    assert_frame_equal(pl.read_parquet("out.parquet"), expected)
    assert_frame_equal(placed(model, folder), expected, check_exact=True)
    assert stopper.n_parts == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.parquet", "rows"]


def test_parts_from_another_model_are_not_kept(model, folder, monkeypatch):
    Stopper(monkeypatch).stop(model, folder, after=3)
    other = sm.PCA().fit(pl.DataFrame(X[:30], NAMES))
    np.testing.assert_array_equal(positions(placed(other, folder)), other.transform(TABLE))


def test_a_part_whose_rows_changed_is_placed_again(model, folder, monkeypatch):
    stopper = Stopper(monkeypatch)
    stopper.stop(model, folder, after=3)
    TABLE.slice(30, 30).reverse().write_parquet(folder / "1.parquet")
    result = placed(model, folder)
    np.testing.assert_array_equal(positions(result), model.transform(pl.read_parquet(folder)))
    assert stopper.n_parts == 2


def test_parts_beyond_the_end_of_a_shorter_input_are_dropped(model, folder, monkeypatch):
    Stopper(monkeypatch).stop(model, folder, after=3)
    assert len(placed(model, folder / "0.parquet")) == 30


def test_an_input_is_never_written_to(model, folder, tmp_path):
    file = folder / "0.parquet"
    before = file.read_bytes()
    (tmp_path / "link.parquet").hardlink_to(file)
    for output in file, "link.parquet":
        with pytest.raises(ValueError, match="would overwrite the input"):
            apply(model, file, output)
    with pytest.raises(ValueError, match="part of the input folder"):
        apply(model, folder, "rows/../rows/out.parquet")
    assert file.read_bytes() == before


def test_mistakes_are_named_and_leave_nothing_behind(model, folder, tmp_path):
    for data, output, options, message in [
        (folder, "out.xlsx", {}, r"ending in \.csv or \.parquet"),
        (folder / "4.parquet", "out.csv", {}, "no rows"),
        (NEW, "out.csv", {}, "a path or a 2-D Dask array"),
        (da.zeros((5, 3)), "out.csv", {}, "3 columns, but the model was fitted on 4"),
        (da.full((5, 4), np.nan), "out.csv", {}, "missing value"),
        (folder, "out.csv", {"seperator": ";"}, "an argument of apply"),
    ]:
        with pytest.raises(ValueError, match=message):
            apply(model, data, output, **options)
    assert list(tmp_path.iterdir()) == [folder]


def test_a_sample_of_files_depends_on_the_seed_and_not_on_the_cut(folder):
    TABLE.write_parquet("whole.parquet")
    frame, rows = sample(folder, 25)
    assert len(set(rows)) == 25 and rows.tolist() == sorted(rows)
    assert_frame_equal(frame, TABLE[rows])
    assert_frame_equal(sample("whole.parquet", 25)[0], frame)
    assert sample(folder, 25, random_state=1)[1].tolist() != rows.tolist()
    assert_frame_equal(sample(folder, 1000)[0], TABLE)


def test_every_row_of_a_stream_is_as_likely_to_be_drawn():
    frames = [TABLE[:100], TABLE[100:]]
    drawn = np.concatenate([sample_frames(frames, 30, seed)[1] for seed in range(200)])
    np.testing.assert_allclose(np.bincount(drawn // 20), 1000, rtol=0.1)


def test_a_filtered_dask_array_is_sampled_and_placed():
    array, model = da.from_array(NEW, (25, 2)), sm.PCA().fit(X)
    array, expected = array[array[:, 0] > 0], NEW[NEW[:, 0] > 0]
    matrix, rows = sample(array, 20)
    np.testing.assert_array_equal(matrix, expected[rows])
    np.testing.assert_array_equal(sample(da.from_array(expected), 20)[0], matrix)
    np.testing.assert_array_equal(positions(placed(model, array)), model.transform(expected))
