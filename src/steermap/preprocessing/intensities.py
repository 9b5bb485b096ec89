"""What a cytometer's values say about their scale. Each function takes the markers' columns."""

import numpy as np

from steermap.validation.matrix import Array

WIDE_COFACTOR, NARROW_COFACTOR = 150.0, 5.0
# Ion counts and four-decade instruments stay below this. Digital ones reach 2**18 and more.
MAX_NARROW_RANGE = 2**14
# Logicle ends near 4.5 and arcsinh near 10, whereas raw intensities reach hundreds at least.
_MAX_TRANSFORMED = 20
# Ion counts are often exactly zero. Fluorescence is not.
_MIN_ZERO_SHARE = 0.1
# The background of a digital flow cytometer spreads further than this to each side of zero.
_MAX_BACKGROUND = 4 * NARROW_COFACTOR
# FlowJo's channel numbers end at 1,023, and put unstained cells well above zero.
_MIN_CHANNEL_NUMBER, _MAX_CHANNEL_NUMBER = 50, 1023


def beyond_transformed(markers: Array) -> Array:
    """Say of each column whether more than a few stray events are too large to be transformed."""
    return np.asarray(np.sum(np.abs(markers) > _MAX_TRANSFORMED, axis=0) > _a_few(len(markers)))


def have_fractions(markers: Array) -> Array:
    return np.asarray(np.any(markers % 1 > 0, axis=0))


def look_raw(markers: Array) -> bool:
    """Among columns of fractions, a few of whole numbers are ids or clusters, and do not count."""
    fractions = have_fractions(markers)
    counting = fractions | (2 * fractions.sum() <= len(fractions))
    return bool(np.any(beyond_transformed(markers) & counting))


def look_transformed(markers: Array) -> bool:
    """Small whole numbers are ion counts, so this is not quite the opposite of `look_raw`."""
    return not look_raw(markers) and bool(have_fractions(markers).any())


def look_like_channel_numbers(markers: Array) -> bool:
    """Whether the values may have been transformed, and then stretched over 1,024 channels."""
    within = np.all((markers >= 0) & (markers <= _MAX_CHANNEL_NUMBER))
    lifted = np.mean(markers < _MIN_CHANNEL_NUMBER, axis=0) < _MIN_ZERO_SHARE
    return bool(markers.size and within and lifted.all() and not have_fractions(markers).any())


def fit_narrow_range(markers: Array, top: float = MAX_NARROW_RANGE) -> bool:
    """Whether the values end at `top`, and lack the noise that a small cofactor would split."""
    outside = (markers < -_MAX_BACKGROUND) | (markers > top)
    return top <= MAX_NARROW_RANGE and bool(np.all(outside.sum(axis=0) <= len(markers) / 100))


def likely_cofactor(markers: Array) -> float:
    """Choose by the values alone: the small cofactor is for data with detail close to zero."""
    many_zeros = np.count_nonzero(markers == 0) > _MIN_ZERO_SHARE * markers.size
    dim = np.any(np.mean(markers < _MAX_BACKGROUND, axis=0) > 0.25)
    narrow = (many_zeros and not np.any(markers < -1)) or (dim and fit_narrow_range(markers))
    return NARROW_COFACTOR if narrow else WIDE_COFACTOR


def _a_few(n_events: int) -> float:
    return min(n_events / 20, 10 + n_events / 1000)
