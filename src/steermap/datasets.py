"""Synthetic data sets whose true shape is known."""

import numpy as np

from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator, check_whole

__all__ = ["make_globe"]


def make_globe(n_samples: int = 512, *, random_state: Seed = 0) -> tuple[Array, Array]:
    """Generate random points on the unit sphere, labelled by hemisphere.

    No 2-D map can preserve all the neighbourhoods of a sphere, so this data shows where a method
    chooses to tear or to fold.

    Parameters
    ----------
    n_samples : int, default=512
        The number of points.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the points.

    Returns
    -------
    X : ndarray of shape (n_samples, 3)
        The points.
    y : ndarray of shape (n_samples,)
        1 where the third coordinate is positive, and 0 elsewhere.

    References
    ----------
    Colange, B., Peltonen, J., Aupetit, M., Dutykh, D. and Lespinats, S. (2020). Steering
    distortions to preserve classes and neighbors in supervised dimensionality reduction. NeurIPS.

    Examples
    --------
    >>> import steermap as sm
    >>> X, y = sm.datasets.make_globe(100)
    >>> X.shape, sorted(set(y.tolist()))
    ((100, 3), [0, 1])
    """
    X = as_generator(random_state).standard_normal((check_whole("n_samples", n_samples), 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, (X[:, 2] > 0).astype(np.int64)
