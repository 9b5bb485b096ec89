"""Lay one map on another without changing its shape, so that no agreement is invented."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from steermap.validation.matrix import Array


def aligned(positions: Array, reference: Array) -> Array:
    """Turn, mirror, scale and move a map to lie on another with as many axes."""
    moved, fixed = positions.astype(np.float64), reference.astype(np.float64)
    moved, centre = moved - moved.mean(axis=0), fixed.mean(axis=0)
    rotation = orthogonal_procrustes(moved, fixed - centre)[0]
    scale = (np.linalg.norm(fixed - centre) or 1) / (np.linalg.norm(moved) or 1)
    return np.asarray(centre + scale * moved @ rotation)
