import multiprocessing
import threading

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import steermap as sm
from steermap.neighbors import dense
from steermap.runtime import jit
from steermap.runtime.threads import run_chunks, run_tasks, using_threads

X = np.random.default_rng(0).normal(size=(3000, 8))


def test_results_keep_their_order_even_when_tasks_start_tasks():
    with using_threads(2):
        found = run_chunks(lambda a, b: sum(run_chunks(lambda c, d: a + c, b - a, 1)), 10, 4)
    assert found == [0 + 1 + 2 + 3, 4 + 5 + 6 + 7, 8 + 9]


def test_an_error_on_another_thread_reaches_the_caller():
    caller, both_running = threading.current_thread(), threading.Barrier(2, timeout=30)

    def task():
        both_running.wait()
        if threading.current_thread() is not caller:
            raise ZeroDivisionError

    with using_threads(2), pytest.raises(ZeroDivisionError):
        run_tasks([task, task])


def search():
    return sm.neighbor_graph(X, 5, n_jobs=2).indices


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_search(monkeypatch):
    monkeypatch.setattr(dense, "EXACT_ROWS", 100)
    here = search()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(search).get(timeout=60), here)


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise RuntimeError("cannot cache function: no locator available")

    monkeypatch.setattr(numba.core.dispatcher.Dispatcher, "enable_caching", refuse)
    assert jit.compiled(lambda a: a + 1)(2) == 3
