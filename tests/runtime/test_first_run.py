import subprocess
import sys

import psutil
import pytest

from steermap.runtime import first_run

IMPORT = "from steermap.runtime.first_run import cache_is_empty, serve\n"


@pytest.fixture
def helper(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def start(code):
        (tmp_path / "job.py").write_text(IMPORT + code)
        return first_run.helper_process("job")

    return start


def test_the_cache_counts_as_empty_until_a_helper_has_finished(helper):
    with helper("assert cache_is_empty(); serve(lambda: None)"):
        first_run.wait_for_helper()
    subprocess.run([sys.executable, "-c", IMPORT + "assert not cache_is_empty()"], check=True)


def test_a_helper_that_fails_is_silent(helper, capfd):
    with helper("print('working'); serve(lambda: 1 / 0)"):
        first_run.wait_for_helper()
        assert not first_run.helper_is_running()
    assert capfd.readouterr() == ("", "")


def test_a_helper_ends_with_its_block(helper):
    before = psutil.Process().children()
    with helper("import time; time.sleep(600)"):
        assert first_run.helper_is_running()
    assert set(psutil.Process().children()) <= set(before)


def test_a_helper_ends_when_its_parent_is_gone(helper):
    code = IMPORT + "import time; serve(lambda: time.sleep(600))"
    assert subprocess.run([sys.executable, "-c", code], input=b"", timeout=300).returncode == 1
