import os
import sysconfig
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is no part of the project."""
    beside_the_checkout = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("STEERMAP_DATA", beside_the_checkout))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set STEERMAP_DATA to their folder")
    return folder


@pytest.fixture
def command_on_path(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
