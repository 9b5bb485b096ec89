"""The estimators under test, on both sides of each size switch, and data that suits them all."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from steermap.methods.registry import METHODS, make_method

# What each method does with large data, forced on small data. conftest.py lowers more switches.
FOR_LARGE_DATA = {
    **{name: {} for name in ("kernelpca", "laplacianeigenmaps", "diffusionmap")},
    **{name: {"n_landmarks": 40} for name in ("mds", "isomap", "supervisedisomap", "lle")},
    **{name: {"engine": "grid"} for name in ("symmetricsne", "tsne", "graphcoupling", "catsne")},
    "steermap": {"engine": "grid"},
    **{
        name: {"engine": "sampled"}
        for name in ("classnerv", "nerv", "sne", "largevis", "umap", "supervisedumap")
    },
}
CASES = {
    **{name: {} for name in METHODS},
    **{f"{name}-large": settings for name, settings in FOR_LARGE_DATA.items()},
    "classnerv-student": {"kernel": "student"},
    "classnerv-student-large": {"kernel": "student", "engine": "grid"},
}
SUPERVISED = {"classnerv", "nca", "supervisedisomap", "classimap", "supervisedumap", "catsne"}
FEATURES_ONLY = {"pca", "kernelpca", "lle", "nca"}

every_method = pytest.mark.parametrize("case", METHODS)
every_case = pytest.mark.parametrize("case", CASES)
every_metric_case = pytest.mark.parametrize(
    "case", [case for case in CASES if case.split("-")[0] not in FEATURES_ONLY]
)
# Small data lowers parameters and parts graphs. The tests of those warnings ask for them.
quiet = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")


def build(case, **parameters):
    """The estimator of a case, with those of `parameters` that it has."""
    model = make_method(case.split("-")[0], **CASES[case])
    own = model.get_params()
    return model.set_params(**{key: value for key, value in parameters.items() if key in own})


def hasty(case, **parameters):
    """The same with few steps, for properties that hold wherever the descent stops."""
    return build(case, **{"max_iter": 8} | parameters)


def blobs(n_rows=120, seed=0):
    """Three classes in five dimensions, well apart."""
    return make_blobs(n_rows, centers=8 * np.eye(3, 5), random_state=seed)


def assert_is_a_map(Z, n_rows, n_components=2):
    assert Z.shape == (n_rows, n_components)
    assert np.isfinite(Z).all()


def spread(Z):
    return np.sqrt(Z.var(axis=0).sum())


def nearest_label(Z, y, positions=None):
    """The label of the row of Z nearest to each position; by default, to each other row of Z."""
    if positions is not None:
        return y[cdist(positions, Z).argmin(axis=1)]
    return y[(cdist(Z, Z) + np.diag(np.full(len(Z), np.inf))).argmin(axis=1)]
