"""A real scheduler and two worker processes, on this machine's loopback address."""

import socket
import sys
import threading
import time
from contextlib import nullcontext
from pathlib import Path
from queue import Empty
from types import SimpleNamespace

import dask.array as da
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal
from sklearn.datasets import make_blobs

import steermap as sm
from steermap.analysis import cluster
from steermap.analysis.applying import apply
from steermap.cli import main
from steermap.model_file.saving import bundle, save_bundle
from steermap.tables.preparation import Preparation
from steermap.tables.sampling import sample

NAMES = list("abcd")
ROWS, CLASSES = make_blobs(660, 4, centers=3, cluster_std=3, random_state=0)
X, y, NEW = ROWS[:60], CLASSES[:60], ROWS[60:]
PATIENCE = 240


def local_cluster(n_workers, processes=True):
    return LocalCluster(
        host="127.0.0.1",
        scheduler_port=0,
        n_workers=n_workers,
        processes=processes,
        protocol="tcp://",
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def two_workers():
    with local_cluster(2) as running, Client(running, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(two_workers, tmp_path, monkeypatch):
    """The cluster, which closes if a test hangs, so that the test fails."""
    monkeypatch.chdir(tmp_path)
    watchdog = threading.Timer(PATIENCE, two_workers.cluster.close)
    watchdog.start()
    yield two_workers
    watchdog.cancel()


def assert_as_without_a_cluster(model, data):
    apply(model, data, "here.parquet", labels=y)
    here, there = pl.read_parquet("here.parquet"), pl.read_parquet("there.parquet")
    assert_frame_equal(there, here, check_exact=True)


@pytest.mark.parametrize("source", ["rows", "rows.csv", "array"])
def test_the_workers_give_the_same_bits(client, source):
    Path("rows").mkdir()
    for number, frame in enumerate(pl.DataFrame(NEW, NAMES).iter_slices(70)):
        frame.write_parquet(f"rows/{number}.parquet")
    pl.DataFrame(NEW, NAMES).write_csv("rows.csv")
    data = da.from_array(NEW, (70, 2)) if source == "array" else source
    model = sm.ClassNeRV(perplexity=10).fit(X, y)

    apply(model, data, "there.parquet", labels=y, scheduler=client.scheduler.address)
    assert_as_without_a_cluster(model, data)
    positions = pl.read_parquet("there.parquet").select("map_1", "map_2").to_numpy()
    np.testing.assert_array_equal(positions, model.transform(NEW))
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not any(name.startswith("steermap") for names in plugins.values() for name in names)


def test_the_commands_take_a_scheduler(client):
    pl.DataFrame(ROWS, NAMES).with_columns(kind=CLASSES).write_parquet("rows.parquet")
    there = f"--scheduler {client.scheduler.address}"
    for command in (
        f"map rows.parquet --label kind --method pca --fit-sample 50 -o out {there}",
        f"apply out/model.steermap rows.parquet -o there.csv {there}",
        "apply out/model.steermap rows.parquet -o here.csv",
    ):
        assert main(command.split()) == 0
    assert len(pl.read_csv("here.csv")) == 660
    assert len({Path(name).read_text() for name in ("out/map.csv", "there.csv", "here.csv")}) == 1


def test_an_error_on_a_worker_names_the_commands_flags(client, capsys):
    preparation = Preparation(features=NAMES, fill=[0.0] * 4)
    save_bundle(bundle(sm.PCA().fit(X), None, preparation), "m.steermap")
    pl.DataFrame(np.vstack([NEW, [np.nan] * 4]), NAMES).write_parquet("new.parquet")
    there = f"--scheduler {client.scheduler.address}"
    assert main(f"apply m.steermap new.parquet --missing error {there}".split()) == 2
    assert "pass --missing median" in capsys.readouterr().err


def test_an_array_that_lives_on_the_cluster_is_sampled_and_placed(client):
    with client.as_current():
        array = client.persist(da.from_array(NEW, (100, 4)))
        matrix, rows = sample(array, 60)
        model = sm.PCA().fit(matrix)
        apply(model, array, "there.parquet", labels=y, scheduler=client)
    np.testing.assert_array_equal(matrix, NEW[rows])
    assert_as_without_a_cluster(model, da.from_array(NEW))


def test_a_workers_warnings_and_errors_reach_the_caller(client):
    save_bundle(bundle(sm.PCA().fit(X), None, Preparation(features=NAMES, fill=[0.0] * 4)), "m")
    pl.DataFrame([[1.0, None]] * 4, NAMES).write_parquet("gap.parquet")
    with pytest.warns(UserWarning, match="missing values are filled"):
        apply("m", "gap.parquet", "there.csv", scheduler=client)
    with pytest.raises(ValueError, match=r"row 1 .*of column 'a'"):
        apply("m", "gap.parquet", "there.csv", scheduler=client, missing="error")


def test_every_row_comes_out_once_when_a_worker_is_killed(client, tmp_path):
    killed, finished = tmp_path / "killed", tmp_path / "_there.parquet.parts"

    def kill_the_worker_once(block, block_id=None):
        if block_id == (12, 0) and not killed.exists():
            deadline = time.monotonic() + PATIENCE
            while not any(finished.glob("*.parquet")) and time.monotonic() < deadline:
                time.sleep(0.01)
            killed.write_text(str(psutil.Process().pid))
            psutil.Process().kill()
        return block

    workers = set(client.run(lambda: psutil.Process().pid).values())
    array = da.from_array(NEW, (30, 4)).map_blocks(kill_the_worker_once, meta=NEW[:0])
    model = sm.PCA().fit(X)
    assert apply(model, array, "there.parquet", labels=y, scheduler=client) == 600
    assert len(workers) == 2 and int(killed.read_text()) in workers
    assert pl.read_parquet("there.parquet")["id"].to_list() == [str(row) for row in range(600)]
    assert_as_without_a_cluster(model, da.from_array(NEW))


def test_a_cluster_without_workers_is_not_waited_on_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_NO_WORKER_SECONDS", 0.1)
    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.05)
    with local_cluster(0) as idle, pytest.raises(OSError, match=r"no worker.*dask worker"):
        address = idle.scheduler_address
        apply(sm.PCA().fit(X), da.from_array(NEW), tmp_path / "out.csv", scheduler=address)


def test_workers_lost_between_finishing_a_part_and_its_fetch(tmp_path, monkeypatch):
    wait = cluster._next_finished

    def lose_the_workers_after_a_part(client, finished):
        future = wait(client, finished)
        for worker in running.workers.values():
            running.sync(worker.close)
        monkeypatch.setattr(cluster, "_NO_WORKER_SECONDS", 0.3)
        return future

    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(cluster, "_next_finished", lose_the_workers_after_a_part)
    with local_cluster(1, processes=False) as running, pytest.raises(OSError, match="no worker"):
        address = running.scheduler_address
        apply(sm.PCA().fit(X), da.from_array(NEW), tmp_path / "out.csv", scheduler=address)
    assert not list(tmp_path.iterdir())


def test_the_callers_own_client_is_not_waited_on_for_ever_either(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_NO_WORKER_SECONDS", 0.1)
    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.05)
    with local_cluster(0) as idle, Client(idle) as own, pytest.raises(OSError, match="no worker"):
        apply(sm.PCA().fit(X), da.from_array(NEW) + 1, tmp_path / "out.csv", scheduler=own)


@pytest.mark.parametrize("seconds", [119, 121])
def test_a_worker_may_be_away_for_two_minutes(seconds, monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(cluster, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def get(timeout):
        clock.now += timeout
        if clock.now < seconds:
            raise Empty
        return "part"

    idle = SimpleNamespace(nthreads=dict, scheduler=SimpleNamespace(address="there"))
    with pytest.raises(OSError, match="for 120 seconds") if seconds > 120 else nullcontext():
        assert cluster._next_finished(idle, SimpleNamespace(get=get)) == "part"


def test_an_address_without_a_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours, pytest.raises(OSError, match="no Dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))  # Held, so that nothing else can be listening there.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        apply(sm.PCA().fit(X), da.from_array(NEW), tmp_path / "out.csv", scheduler=address)


def test_only_a_scheduler_needs_dask(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "steermap.analysis.cluster")
    monkeypatch.setitem(sys.modules, "dask", None)
    monkeypatch.setitem(sys.modules, "distributed", None)
    np.save(tmp_path / "new.npy", NEW)
    job = sm.PCA().fit(X), tmp_path / "new.npy", tmp_path / "out.csv"
    assert apply(*job) == 600
    with pytest.raises(ValueError, match=r"pip install 'dask\[array,distributed\]'"):
        apply(*job, scheduler="unused")
