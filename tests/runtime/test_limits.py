import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_info

from steermap.runtime import blas, memory
from steermap.runtime.threads import run_tasks, using_threads


def blas_threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


def test_overlapping_fits_are_both_limited_and_leave_blas_as_it_was():
    blas._libraries()
    before = blas_threads()
    calls = using_threads(1), using_threads(1)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(calls[0].__enter__).result()
        second.submit(calls[1].__enter__).result()
        first.submit(calls[0].__exit__, None, None, None).result()
        during = second.submit(blas_threads).result()
        second.submit(calls[1].__exit__, None, None, None).result()
    assert set(during) == {1}
    assert blas_threads() == before


def test_a_library_with_a_limit_per_thread_is_limited_in_every_thread(monkeypatch):
    state, both = threading.local(), threading.Barrier(2, timeout=30)

    class PerThread:
        def limit(self, limits):
            restorer = ExitStack()
            restorer.callback(setattr, state, "limit", getattr(state, "limit", 8))
            state.limit = limits
            return restorer

    def task():
        both.wait()
        return getattr(state, "limit", 8)

    monkeypatch.setattr(blas, "_libraries", PerThread)
    monkeypatch.setattr(blas, "_this_thread", threading.local())
    with using_threads(2):
        assert run_tasks([task, task]) == [1, 1]
    assert state.limit == 8


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"),
        ("4:memory:/slurm/job_7/step_0", "memory/slurm/job_7/memory.limit_in_bytes"),
        ("0::/", "memory.max"),
    ],
)
def test_the_memory_limit_of_any_enclosing_cgroup_counts(line, file, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(f"3:cpu:/other\n{line}\n")
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("max\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    memory.require_memory(1e8, "the job", "")
    (tmp_path / file).write_text("90000000\n")
    with pytest.raises(memory.TooLargeError):
        memory.require_memory(1e8, "the job", "")
