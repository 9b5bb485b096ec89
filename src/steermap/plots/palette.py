"""The colours that the figures and the report share."""

import math
from dataclasses import dataclass

import numpy as np

from steermap.validation.matrix import Array

INK = "#1b2430"
GREY = "#c4c7cc"

# Six of Okabe and Ito's colours. The rest were picked one by one, each the farthest in OKLab from
# grey and the others, under normal vision and under each of the three kinds of colour blindness.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#69001e", "#2d1e87"),
    *("#87e178", "#8778f0", "#a52d69", "#4b5a00", "#5a3cb4", "#96b478", "#2de1ff", "#5a0f5a"),
    *("#965a4b", "#695a87", "#782d78", "#d2d21e", "#5a3c00", "#005a4b", "#78873c", "#e1a5a5"),
    *("#f087e1", "#b4963c"),
)

# From light to dark, so that the order survives colour blindness and grey print.
_RAMP_STOPS = ("#ecdfb4", "#f7b267", "#ec6b56", "#b3367a", "#641a80", "#1d1147")
# Enough steps to look continuous.
_RAMP_STEPS = 64
# Viridis ends in a yellow that is hard to see on white.
_PALEST_VIRIDIS = 0.96
# A tail is this share of the values. It is cut if it is longer than this share of the rest.
_TAIL, _MAX_TAIL_LENGTH = 0.02, 1 / 3


def color_of(code: int) -> str:
    """The colour of a class or method. It depends on nothing else, so it never shifts."""
    return GREY if code < 0 else PALETTE[code % len(PALETTE)]


def as_rgb(colors: tuple[str, ...] | list[str]) -> Array:
    return np.array([list(bytes.fromhex(color[1:])) for color in colors], dtype=np.uint8)


def ramp() -> list[str]:
    places = np.linspace(0, len(_RAMP_STOPS) - 1, _RAMP_STEPS)
    stops = np.arange(len(_RAMP_STOPS))
    channels = [np.interp(places, stops, channel) for channel in as_rgb(_RAMP_STOPS).T]
    return ["#" + bytes(rgb).hex() for rgb in np.column_stack(channels).astype(np.uint8)]


def target_ramp() -> list[str]:
    """Viridis, in which equal steps look equal; from light to dark, like `ramp`."""
    # Imported here, as a page without a continuous target needs no Matplotlib.
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    places = np.linspace(_PALEST_VIRIDIS, 0, _RAMP_STEPS)
    return [to_hex(color) for color in colormaps["viridis"](places)]


@dataclass(frozen=True)
class Scale:
    """The values at the two ends of the ramp."""

    low: float
    high: float
    log: bool = False

    @classmethod
    def of_ratios(cls, ratios: Array) -> "Scale":
        """For distortions: 1 is none. A faithful map stays pale, and outliers are ignored."""
        high = np.quantile(np.where(np.isfinite(ratios), ratios, 1.0), 0.99, method="lower")
        return cls(1.0, max(2.0, float(high)), log=True)

    @classmethod
    def of_measurements(cls, values: Array) -> "Scale":
        """The whole range without any long tail, which would leave the rest all one colour."""
        ordered = np.sort(values[~np.isnan(values)])
        n_tail = math.ceil(_TAIL * (len(ordered) - 1))
        smallest, low, high, largest = ordered[[0, n_tail, -1 - n_tail, -1]].tolist()
        if high <= low:
            return cls(smallest, largest)
        reach = _MAX_TAIL_LENGTH * (high - low)
        return cls(
            smallest if low - smallest <= reach else low,
            largest if largest - high <= reach else high,
        )
