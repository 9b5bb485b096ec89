import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import steermap
from steermap.runtime import jit

CHANGED = "Numba's private interface has changed: update runtime/jit.py."
HELPER = """from steermap.runtime.jit import inline
@inline
def offset():
    return {}
"""
CALLER = """from steermap.middle import offset
from steermap.runtime.jit import compiled
@compiled
def answer(x):
    return x + offset()
"""


@pytest.fixture
def install(tmp_path):
    package = tmp_path / "steermap"
    (package / "runtime").mkdir(parents=True)
    (package / "__init__.py").touch()
    for name in "__init__.py", "jit.py", "sources.py":
        shutil.copy(Path(steermap.__file__).parent / "runtime" / name, package / "runtime")
    (package / "caller.py").write_text(CALLER)
    (package / "middle.py").write_text("from steermap.helper import offset\n")
    (package / "helper.py").write_text(HELPER.format(1))
    return package


def run(install, before=""):
    """Return the answer, and how often it came from the cache."""
    code = (
        f"{before}\nfrom steermap.caller import answer as f\nprint(f(1), len(f.stats.cache_hits))"
    )
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        cwd=install.parent,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return tuple(map(int, done.stdout.split()))


def test_an_upgrade_that_changes_only_a_helper_gives_the_new_result(install):
    assert [run(install), run(install)] == [(2, 0), (2, 1)]
    (install / "helper.py").write_text(HELPER.format(5))
    assert run(install) == (6, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_code_runs_when_its_cache_cannot_be_written_in_full(install):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    assert run(install, limit) == (2, 0)
    assert [run(install), run(install)] == [(2, 0), (2, 1)]


def test_numba_still_has_the_private_options():
    expected = {"_nrt", "no_cfunc_wrapper", "no_cpython_wrapper"}
    assert expected <= set(jit._options(no_cpython_wrapper=True)), CHANGED


def test_numba_still_has_the_private_parts_of_its_cache():
    loop = jit.compiled(lambda: 0)
    assert loop._cache.save_overload.__name__ == "try_to_save", CHANGED
    assert jit.cache_folder(loop).is_dir(), CHANGED


def test_numba_still_lets_a_helper_be_compiled_once_for_all_constants():
    double = jit.inline(lambda count: 2 * count)
    assert numba.njit(lambda: double(1) + double(2))() == 6
    assert double.signatures == [(numba.int64,)], CHANGED


def test_only_options_that_numba_has_are_used(monkeypatch):
    assert jit._options()["_nrt"] is False
    options = numba.core.registry.cpu_target.options
    monkeypatch.delattr(next(c for c in options.__mro__ if "_nrt" in vars(c)), "_nrt")
    assert "_nrt" not in jit._options() and jit._options()["nogil"]
