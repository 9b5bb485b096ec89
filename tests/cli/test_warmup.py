"""The command hides a helper's errors, so only these tests would notice one."""

import subprocess
import sys
from contextvars import copy_context

import psutil
import pytest

from steermap.cli import starting, warmup

HELPER = [sys.executable, "-m", "steermap.cli.warmup"]
AFTERWARDS = """
import numpy as np, steermap as sm
from numba.core.event import install_recorder
from sklearn.datasets import load_digits

X, y = load_digits(return_X_y=True)
with install_recorder("numba:compile") as recorder:
    sm.SteerMap().fit(X, y)
print(*{event.data["dispatcher"].py_func.__module__ for _, event in recorder.buffer})
"""
IS_USEFUL = """
from steermap.cli.warmup import is_useful
from steermap.runtime.threads import using_threads
with using_threads(2):
    print(is_useful())
"""


def output_of(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_the_helper_fills_an_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert output_of(IS_USEFUL) == ["True"]
    with subprocess.Popen(HELPER, stdin=subprocess.PIPE) as helper:
        assert helper.wait() == 0
    assert output_of(IS_USEFUL) == ["False"]
    still_compiled = output_of(AFTERWARDS)
    assert not [name for name in still_compiled if name.startswith("steermap.engines")]


def test_the_helper_ends_when_its_parent_is_gone():
    assert subprocess.run(HELPER, input=b"").returncode == 1


@pytest.mark.parametrize(
    ("owns_process", "method", "n_helpers"), [(True, None, 1), (True, "pca", 0), (False, None, 0)]
)
def test_a_helper_lives_only_during_the_block(monkeypatch, owns_process, method, n_helpers):
    monkeypatch.setattr(warmup, "is_useful", lambda: True)
    before = set(psutil.Process().children())

    def run():
        starting.owns_process.set(owns_process)
        with starting.compiling_ahead(method):
            assert len(set(psutil.Process().children()) - before) == n_helpers

    copy_context().run(run)
    assert set(psutil.Process().children()) <= before
