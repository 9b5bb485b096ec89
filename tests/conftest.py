import os
import sysconfig
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from steermap.preprocessing import text_models
from steermap.preprocessing.text_models import _require_extra

os.environ.setdefault("MPLBACKEND", "Agg")


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and every worker must collect the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is no part of the project."""
    beside_the_checkout = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("STEERMAP_DATA", beside_the_checkout))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set STEERMAP_DATA to their folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_vector_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEERMAP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _no_model_by_accident(monkeypatch):
    """Only a test that asks for `text_model` may embed with a model."""
    monkeypatch.setattr(text_models, "_require_extra", partial(pytest.fail, "needs text_model"))


@pytest.fixture
def text_model(_no_model_by_accident, monkeypatch):
    """The default model, which is downloaded once."""
    monkeypatch.setattr(text_models, "_require_extra", _require_extra)
    try:
        return text_models.find_model(text_models.DEFAULT_MODEL)
    except ConnectionError:
        if os.environ.get("STEERMAP_REQUIRE_MODEL"):
            raise
        pytest.skip("needs a model from Hugging Face, which cannot be reached")


@pytest.fixture
def command_on_path(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


@pytest.fixture(scope="session")
def blobs():
    """Overlapping classes, and a map that drops four of their six dimensions."""
    X, y = make_blobs(260, 6, centers=4, cluster_std=5.0, random_state=0)
    for array in X, y:
        array.setflags(write=False)
    return X, X[:, :2], y


@pytest.fixture
def three_classes():
    """Three classes of 40 rows, far apart in features 0 and 1; the map is those two features."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 6))
    X[40:80, 0] += 20
    X[80:, 1] += 20
    return X, X[:, :2].copy(), np.repeat(["ash", "beech", "cedar"], 40)
