import builtins
import gc
import sys

import pytest

from steermap.runtime.imports import quick_imports


@pytest.fixture(autouse=True)
def slow_module(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text("ANSWER = 42\ndef double(value): return 2 * value\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("slow", None)
    gc.unfreeze()


def test_a_deferred_module_is_imported_on_first_use():
    with quick_imports({"slow": ()}):
        import slow
    assert "slow" not in sys.modules
    assert slow.ANSWER == 42


def test_a_deferred_function_is_imported_on_its_first_call():
    with quick_imports({"slow": ("double",)}):
        from slow import double
    assert "slow" not in sys.modules
    assert double(value=4) == 8


def test_any_other_name_is_imported_at_once():
    with quick_imports({"slow": ("double",)}):
        from slow import ANSWER
    assert ANSWER == 42


def test_a_missing_module_is_still_missing_and_the_process_is_left_as_it_was():
    before = builtins.__import__, gc.isenabled()
    with pytest.raises(ImportError), quick_imports({"not_installed": ()}):
        import not_installed  # noqa: F401
    assert (builtins.__import__, gc.isenabled()) == before
