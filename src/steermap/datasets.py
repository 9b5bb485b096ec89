"""Generated data whose true shape is known."""

import numpy as np

from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator, check_whole

__all__ = ["make_globe"]


def make_globe(n_samples: int = 512, *, random_state: Seed = 0) -> tuple[Array, Array]:
    """Points spread at random over the unit sphere, labelled by hemisphere.

    No flat map can keep all of a sphere's neighbourhoods, so this shows where a method chooses to
    tear or fold. Returns X, of shape (n_samples, 3), and y: 1 where the third coordinate is
    positive, and 0 elsewhere.
    """
    X = as_generator(random_state).standard_normal((check_whole("n_samples", n_samples), 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, (X[:, 2] > 0).astype(np.int64)
