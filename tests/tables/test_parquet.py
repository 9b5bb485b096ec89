"""Parquet as pandas, Arrow, Dask and table formats write it."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import steermap as sm
from steermap.tables.building import prepare
from steermap.tables.formats.detection import read_batches, read_table
from steermap.tables.options import ReadOptions
from steermap.tables.parts import cut
from steermap.tables.reading import read_dataset

N = 12
X = np.random.default_rng(0).normal(size=(N, 3))
FRAME = pd.DataFrame(X, columns=list("abc"))
INDIA = datetime.timezone(datetime.timedelta(hours=5, minutes=30))


def read(path, **options):
    return read_dataset(path, ReadOptions(**options))


def assert_every_reader_gives(path, expected):
    parts = [pickle.loads(pickle.dumps(part)).read().frame for part in cut(path, ReadOptions())]
    batches = [batch.frame for batch in read_batches(path, ReadOptions())]
    for frame in pl.concat(parts), pl.concat(batches), sm.sample(path, 100)[0]:
        np.testing.assert_array_equal(frame.select("a", "b", "c").to_numpy(), expected)
    np.testing.assert_array_equal(read(path).X, expected)


@pytest.mark.parametrize("name", ["part.{}.parquet", "day {}/0.parq", "{}_0", "_step=s{}/x.pq"])
def test_parts_are_read_in_natural_order(tmp_path, name):
    for row in range(N):
        (file := tmp_path / name.format(row)).parent.mkdir(exist_ok=True)
        FRAME[row : row + 1].to_parquet(file, index=False)
    (tmp_path / "README").write_text("About the data")
    assert_every_reader_gives(tmp_path, X)


def test_files_are_matched_by_column_name_whatever_their_order_types_and_index(tmp_path):
    expected = np.vstack([X[:4].round(), X[4:]])
    FRAME[:4].round().astype(int).to_parquet(tmp_path / "0.parquet")
    FRAME[4:][["c", "a", "b"]].to_parquet(tmp_path / "1.parquet", index=True)
    pd.DataFrame().to_parquet(tmp_path / "2.parquet")
    assert_every_reader_gives(tmp_path, expected)


@pytest.mark.parametrize("reader", [read, lambda path: sm.sample(path, 5)])
def test_files_with_other_columns_are_refused_by_name(tmp_path, reader):
    FRAME.to_parquet(tmp_path / "0.parquet")
    FRAME.assign(d=1.0).to_parquet(tmp_path / "1.parquet")
    with pytest.raises(ValueError, match=r"only one of 0\.parquet and 1\.parquet has d\."):
        reader(tmp_path)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([*range(6), *range(6)]),
        pd.Index(np.arange(N) ** 2, name="plate"),
        pd.Index(np.arange(N) ** 2, name="cell_id"),
        pd.Index([f"c{row}" for row in range(N)], name="cell_id"),
        pd.Index(np.linspace(0, 1, N), name="depth"),
        pd.Index(["01", "02"] * 6),
        pd.MultiIndex.from_product([[3, 5], range(6)]),
        pd.MultiIndex.from_product([[True, False], range(6)], names=["treated", "well"]),
    ],
)
def test_a_pandas_index_is_never_a_feature(tmp_path, index):
    FRAME.set_axis(index).to_parquet(path := tmp_path / "t.parquet")
    np.testing.assert_array_equal(read(path).X, X)
    (batch,) = read_batches(path, ReadOptions())
    np.testing.assert_array_equal(prepare(batch, ReadOptions()).X, X)
    assert sm.sample(path, 5)[0].columns == ["a", "b", "c", *filter(None, index.names)]


def test_an_index_can_be_the_id_the_label_or_the_target(tmp_path):
    levels = {"cell": np.arange(N) ** 2, "dose": [2, 10] * 6, "age": np.arange(N) % 5 / 4}
    FRAME.assign(**levels).set_index(list(levels)).to_parquet(path := tmp_path / "t.parquet")
    dataset = read(path, id="cell", label="dose", target="age")
    assert list(map(int, dataset.ids)) == levels["cell"].tolist()
    assert dataset.labels.decode(dataset.labels.codes).tolist() == levels["dose"]
    np.testing.assert_array_equal(dataset.target.values, levels["age"])


@pytest.mark.parametrize("named", ["", "t", "t/data", "t/data/kind=x"])
@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/snapshot-1", "Paimon"),
    ],
)
def test_a_table_that_keeps_deleted_rows_is_refused_by_name(tmp_path, log, name, named):
    for file in log, "data/kind=x/0.parquet":
        (tmp_path / "t" / file).parent.mkdir(parents=True)
    (tmp_path / "t" / log).write_text("{}")
    FRAME.to_parquet(tmp_path / "t/data/kind=x/0.parquet")
    for reader in read, lambda path: sm.sample(path, 5):
        with pytest.raises(ValueError, match=f"{name}.* table"):
            reader(tmp_path / named)


def test_columns_of_extension_types_and_offset_time_zones_are_read(tmp_path):
    times = pd.date_range("2020-01-01", periods=N, tz=INDIA)
    frame = FRAME.assign(
        month=pd.period_range("2020-01", periods=N, freq="M"),
        band=pd.arrays.IntervalArray.from_tuples([(0, 1), (1, 2)] * 6),
        shift=pd.interval_range(pd.Timestamp("2020-01-01"), periods=N),
        time=times,
    )
    table = pa.Table.from_pandas(frame)
    table = table.append_column("extra", pa.array(['{"k": 1}'] * N, pa.json_()))
    visits = pa.array([[0]] * N, pa.list_(pa.timestamp("s", "+05:30")))
    pq.write_table(table.append_column("visits", visits), path := tmp_path / "t.parquet")
    assert_every_reader_gives(path, X)
    dataset = read(path, label="band", keep=["time"])
    assert dataset.labels.decode(dataset.labels.codes).tolist() == ["(0, 1]", "(1, 2]"] * 6
    assert dataset.kept["time"].to_list() == times.to_pydatetime().tolist()
    assert dataset.kept["extra"].to_list() == ['{"k": 1}'] * N


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "2M", "W", "W-FRI", "B", "D", "h", "15min", "s", "us"]
)
def test_a_period_is_its_first_moment(tmp_path, frequency):
    periods = pd.PeriodIndex(["1961-03-08 10:30", "2024-11-29 23:45", None], freq=frequency)
    pd.DataFrame({"when": periods}).to_parquet(path := tmp_path / "t.parquet")
    found = read_table(path, ReadOptions()).frame["when"].cast(pl.Datetime("us")).to_list()
    assert found == [*periods[:2].start_time, None]


def test_a_tensor_column_is_a_vector_column(tmp_path):
    images = np.random.default_rng(0).normal(size=(N, 2, 3)).astype(np.float32)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(images)
    pq.write_table(pa.table({"image": tensors, "size": X[:, 0]}), path := tmp_path / "t.parquet")
    np.testing.assert_array_equal(read(path).X, images.reshape(N, 6), strict=True)


def test_a_categorical_id_a_day_number_and_a_path_from_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    ids, days = pd.Categorical([f"c{row}" for row in range(N)]), 45_000 + 3 * (np.arange(N) % 5)
    FRAME.assign(cell_id=ids, day=days).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").preparation.features == list("abc")
    assert len(sm.sample("~/t.parquet", 5)[0]) == 5


def test_a_model_without_column_names_ignores_the_index(tmp_path):
    FRAME.set_axis(np.arange(N) ** 2).to_parquet(tmp_path / "t.parquet")
    model = sm.PCA().fit(X)
    sm.apply(model, tmp_path / "t.parquet", tmp_path / "placed.csv")
    np.testing.assert_allclose(pl.read_csv(tmp_path / "placed.csv")[:, 1], model.embedding_[:, 0])
