"""Names beside their groups on a map, with leader lines."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from steermap.plots.lettering import plain_text
from steermap.plots.spacing import nearest_on_box, place_boxes
from steermap.validation.matrix import Array

# In points, between a name and the side of its box. Names side by side need the wider gap.
_PADDING = np.array([2.5, 0.8])
_BACKING = {"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.8, "linewidth": 0}
# A pale edge and an end mark let a leader be followed over dots of its own colour.
_LEADER: dict[str, Any] = {
    "linewidth": 0.5,
    "path_effects": [withStroke(linewidth=1.2, foreground="white", alpha=0.7)],
    "marker": "o",
    "markevery": [1],
    "markersize": 1.8,
    "markeredgewidth": 0,
}


class Callouts(Artist):
    """Moves names to free places just before they are drawn.

    Only then is the size of the axes known, so the names also follow a zoom or a change of layout.
    """

    zorder = 0

    def __init__(
        self,
        ax: Axes,
        names: list[str],
        anchors: Array,
        colors: list[str],
        font_size: float,
        dots: Array,
        dot_radius: float,
    ) -> None:
        super().__init__()
        self._ax, self._anchors, self._dots, self._dot_radius = ax, anchors, dots, dot_radius
        self._view: Array = np.full(6, np.nan)
        style = plain_text(names, fontsize=font_size, ha="center", va="center", linespacing=1.1)
        self._texts: list[Text] = []
        self._leaders: list[Line2D] = []
        for name, (x, y), color in zip(names, anchors, colors, strict=True):
            self._texts.append(ax.text(x, y, name, color=color, zorder=4, **style))
            self._leaders.append(Line2D([x, x], [y, y], color=color, zorder=3, **_LEADER))
            ax.add_artist(self._leaders[-1])
        self._note = Text(0, 0, transform=ax.transAxes, fontsize=6, va="top", clip_on=False)
        ax.add_artist(self._note)
        for artist in self, self._note, *self._texts, *self._leaders:
            artist.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        ax, per_pixel = self._ax, 72 / self._ax.figure.dpi
        # Where the data's frame lies on the axes, in points. Within half a point, nothing moved.
        room = ax.bbox.size * per_pixel
        view = np.concatenate([room, ax.viewLim.extents * (room[0] / ax.viewLim.width)])
        if np.allclose(view, self._view, rtol=0, atol=0.5):
            return
        self._view = view
        self._arrange(renderer, room, per_pixel)

    def _arrange(self, renderer: Any, room: Array, per_pixel: float) -> None:
        ax = self._ax
        anchors, dots = (
            (ax.transData.transform(places) - ax.bbox.p0) * per_pixel
            for places in (self._anchors, self._dots)
        )
        for text in self._texts:
            text.set_visible(True)  # A hidden text has no size.
        sizes = np.array([text.get_window_extent(renderer).size for text in self._texts])
        sizes = sizes * per_pixel + 2 * _PADDING
        in_view = ((anchors >= 0) & (anchors <= room)).all(axis=1)
        centers, covers = np.full(anchors.shape, np.nan), np.zeros(len(anchors), dtype=bool)
        centers[in_view], covers[in_view] = place_boxes(
            anchors[in_view], sizes[in_view], dots, self._dot_radius, (room[0], room[1])
        )
        placed = ~np.isnan(centers[:, 0])
        starts = nearest_on_box(centers, sizes - _PADDING, anchors)
        centers, starts = (
            ax.transData.inverted().transform(places / per_pixel + ax.bbox.p0)
            for places in (centers, starts)
        )
        for index, (text, leader) in enumerate(zip(self._texts, self._leaders, strict=True)):
            text.set_visible(placed[index])
            leader.set_visible(placed[index])
            if placed[index]:
                text.set(position=centers[index], bbox=_BACKING if covers[index] else None)
                leader.set_data(np.column_stack([starts[index], self._anchors[index]]))
        n_lost = np.count_nonzero(in_view & ~placed)
        self._note.set_text(f"No room for {n_lost} of the names." if n_lost else "")
