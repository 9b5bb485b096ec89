"""The positions that the page draws."""

import numpy as np

from steermap.html.packing import Json, pack_floats
from steermap.plots.geometry import flatten, view_bounds
from steermap.validation.matrix import Array

# A map that lies farther from 0 than so many times its own size would lose digits as float32.
_FAR_FROM_ORIGIN = 10


def packed_map(name: str, positions: Array) -> Json:
    """A position is `origin + unit * (x, y)`, so that float32 serves a map in any units."""
    points = flatten(positions).astype(np.float64)
    bounds = np.reshape(view_bounds(points), (2, 2)).T
    size, centre = np.ptp(bounds, axis=0).max() or 1.0, bounds.mean(axis=0)
    origin = np.where(np.abs(centre) > _FAR_FROM_ORIGIN * size, centre, 0)
    unit = 2.0 ** np.ceil(np.log2(size))
    x, y = ((points - origin) / unit).T
    return {
        "name": name,
        "x": pack_floats(x),
        "y": pack_floats(y),
        "origin": origin.tolist(),
        "unit": float(unit),
        "bounds": ((bounds - origin) / unit).T.ravel().tolist(),
    }
