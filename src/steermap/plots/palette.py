"""The colours that the figures and the report share."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from steermap.plots.geometry import sample_of_each
from steermap.plots.wording import as_text
from steermap.runtime.arguments import argument
from steermap.validation.matrix import Array

INK = "#1b2430"
GREY = "#c4c7cc"
# For rows that are only the background to others.
MUTED = "#d9dbdf"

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

# Which classes are neighbours is judged from this many rows of each, and in all.
_ROWS_PER_CLASS, _ROWS_IN_ALL = 16, 20_000
# In a plane a class touches about six others. The next ring should differ too, if it can.
_NEARBY_CLASSES = 12
# The distance in OKLab below which two small dots are easily mistaken for each other.
_HALF_LIKE = 0.1
# Without a cost for reuse, the few most extreme colours would be used everywhere.
_REUSE_COST = 0.01
# The luminance at which text has the contrast of 4.5 with white that WCAG asks for.
_MAX_TEXT_LUMINANCE = 0.18
# Ottosson's matrices: from linear RGB to the cones' responses, and from their cube roots to OKLab.
_TO_CONES = ((0.4122, 0.5363, 0.0514), (0.2119, 0.6807, 0.1074), (0.0883, 0.2817, 0.6300))
_TO_OKLAB = ((0.2105, 0.7936, -0.0041), (1.9780, -2.4286, 0.4506), (0.0259, 0.7828, -0.8087))


def color_of(code: int) -> str:
    """The colour of a class or method. It depends on nothing else, so it never shifts."""
    return GREY if code < 0 else PALETTE[code % len(PALETTE)]


def class_colors(points: Array, codes: Array, names: list[str], palette: Any = None) -> list[str]:
    """Return a colour for each class of a 2-D map. Rows with the code -1 have no class.

    A `palette` is the name of a colormap, a list of colours, or a dict of some classes' colours.
    """
    if not isinstance(palette, Mapping):
        return _dealt(points, codes, len(names), palette_colors(palette, len(names)))
    given = dict(zip(map(as_text, palette), _as_hex(palette.values()), strict=True))
    taken = {given.get(name) for name in names}
    spare = (color for color in PALETTE if color not in taken)
    dealt = zip(names, _dealt(points, codes, len(names), PALETTE), strict=True)
    return [given.get(name) or next(spare, color) for name, color in dealt]


def palette_colors(palette: Any, n_classes: int) -> tuple[str, ...]:
    """The colours that a name or a list stands for. A smooth colormap gives one to each class."""
    if palette is None or isinstance(palette, Mapping):
        return PALETTE
    if not isinstance(palette, str):
        return _as_hex(palette) or PALETTE
    from matplotlib import colormaps  # Matplotlib is slow to import.

    if palette not in colormaps:
        return _as_hex(map(str.strip, palette.split(",")))
    shades = colormaps[palette]
    is_listed = len(PALETTE) >= shades.N
    return _as_hex(shades(range(shades.N) if is_listed else np.linspace(0, 1, max(n_classes, 2))))


def _as_hex(colors: Iterable[Any]) -> tuple[str, ...]:
    from matplotlib.colors import is_color_like, to_hex

    colors = list(colors)
    if wrong := [color for color in colors if not is_color_like(color)]:
        raise ValueError(
            f"{argument('palette')} takes a Matplotlib colormap, such as tab10, or colours, such "
            f"as teal,#e69f00; got {wrong[0]!r}"
        )
    return tuple(map(to_hex, colors))


def _dealt(points: Array, codes: Array, n_classes: int, colors: tuple[str, ...]) -> list[str]:
    """While the colours last, each class has its own.

    With more classes, each in turn takes the one that is least like those of its neighbours.
    """
    if n_classes <= len(colors):
        return list(colors[:n_classes])
    nearness = _class_nearness(points, codes, n_classes)
    likeness = _likeness(colors)
    chosen = np.zeros(n_classes, dtype=np.intp)
    # Row i holds how much each colour is like that of class i, or zeros until it has one.
    clashes = np.zeros((n_classes, len(colors)))
    uses = np.zeros(len(colors))
    crowded_first = np.argsort(-np.diff(nearness.indptr), kind="stable")
    # The second round lets the early classes answer the choices of the later ones.
    for code in np.tile(crowded_first, 2):
        row = slice(*nearness.indptr[code : code + 2])
        cost = nearness.data[row] @ clashes[nearness.indices[row]]
        chosen[code] = np.argmin(cost + _REUSE_COST * (uses - uses.min()))
        clashes[code] = likeness[chosen[code]]
        uses[chosen[code]] += 1
    return [colors[index] for index in chosen]


def _class_nearness(points: Array, codes: Array, n_classes: int) -> csr_array:
    """How often, and how early, the rows of each class list those of another as neighbours."""
    n_each = int(np.clip(_ROWS_IN_ALL // n_classes, 1, _ROWS_PER_CLASS))
    rows = sample_of_each(codes, n_each)
    if len(rows) < 2:
        return csr_array((n_classes, n_classes))
    k = min(_NEARBY_CLASSES * math.ceil(len(rows) / n_classes) + 1, len(rows))
    neighbors = codes[rows][KDTree(points[rows]).query(points[rows], k)[1]]
    own = np.broadcast_to(codes[rows, None], neighbors.shape)
    weights = np.broadcast_to(np.linspace(1, 0.1, k) ** 3, own.shape)
    differ = own != neighbors
    nearness = csr_array((weights[differ], (own[differ], neighbors[differ])), (n_classes,) * 2)
    nearness = (nearness + nearness.T).sqrt()
    return nearness / (nearness.data.max() if nearness.nnz else 1)


def _likeness(colors: tuple[str, ...]) -> Array:
    """From 1 for the same colour to 0 for very different ones."""
    linear = (as_rgb(colors) / 255) ** 2.2
    oklab = np.cbrt(linear @ np.transpose(_TO_CONES)) @ np.transpose(_TO_OKLAB)
    return 1 / (1 + (cdist(oklab, oklab) / _HALF_LIKE) ** 4)


def legible(color: str) -> str:
    """The colour, darkened if need be until small text in it can be read on white."""
    linear = (as_rgb([color])[0] / 255) ** 2.2
    luminance = linear @ (0.2126, 0.7152, 0.0722)
    linear *= _MAX_TEXT_LUMINANCE / max(luminance, _MAX_TEXT_LUMINANCE)
    return "#" + bytes(np.rint(255 * linear ** (1 / 2.2)).astype(np.uint8)).hex()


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
