"""Names beside their groups on a map, with leader lines."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from steermap.plots.canvas import size_in_points
from steermap.plots.lettering import plain_text
from steermap.plots.spacing import nearest_on_box, place_boxes
from steermap.validation.matrix import Array

# In points, between a name and the side of its box. Names side by side need the wider gap.
_PADDING = np.array([2.5, 1.3])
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
        self._callouts: list[tuple[Text, Line2D]] = []
        for name, (x, y), color in zip(names, anchors, colors, strict=True):
            text = ax.text(x, y, name, color=color, zorder=4, in_layout=False, **style)
            leader = Line2D([x, x], [y, y], color=color, zorder=3, in_layout=False, **_LEADER)
            ax.add_artist(leader)
            self._callouts.append((text, leader))
        self._unplaced: list[Text] = []
        self._note = Text(0, 1, transform=ax.transAxes, figure=ax.figure, fontsize=6, va="bottom")
        self.set_in_layout(False)

    def get_children(self) -> list[Artist]:
        return [self._note]

    def draw(self, renderer: Any) -> None:
        ax = self._ax
        room = np.array(size_in_points(ax))
        # Where the data's frame lies on the axes, in points. Within half a point, nothing moved.
        view = np.concatenate([room, ax.viewLim.extents * (room[0] / ax.viewLim.width)])
        if not np.allclose(view, self._view, rtol=0, atol=0.5):
            self._view = view
            self._arrange(renderer, room)
        for text, leader in self._callouts:
            leader.set_visible(_is_shown(text))
        self._note.draw(renderer)

    def _arrange(self, renderer: Any, room: Array) -> None:
        ax, per_pixel = self._ax, 72 / self._ax.figure.dpi
        to_points = ax.transData + Affine2D().translate(*-ax.bbox.p0).scale(per_pixel)
        for text in self._unplaced:
            text.set_visible(True)
        # The caller may have hidden or removed some names.
        wanted = [place for place, (text, _) in enumerate(self._callouts) if _is_shown(text)]
        anchors = to_points.transform(self._anchors[wanted])
        boxes = [self._callouts[place][0].get_window_extent(renderer) for place in wanted]
        sizes = np.reshape([box.size for box in boxes], (-1, 2)) * per_pixel + 2 * _PADDING
        in_view = ((anchors >= 0) & (anchors <= room)).all(axis=1)
        centers, covers = np.full(anchors.shape, np.nan), np.zeros(len(anchors), dtype=bool)
        dots = to_points.transform(self._dots)
        centers[in_view], covers[in_view] = place_boxes(
            anchors[in_view], sizes[in_view], dots, self._dot_radius, (room[0], room[1])
        )
        starts = to_points.inverted().transform(nearest_on_box(centers, sizes - _PADDING, anchors))
        centers = to_points.inverted().transform(centers)
        self._unplaced = []
        for place, center, start, is_backed in zip(wanted, centers, starts, covers, strict=True):
            text, leader = self._callouts[place]
            if np.isnan(center[0]):
                text.set_visible(False)
                self._unplaced.append(text)
            else:
                text.set(position=center, bbox=_BACKING if is_backed else None)
                leader.set_data(np.column_stack([start, self._anchors[place]]))
        n_lost = len(self._unplaced) - np.count_nonzero(~in_view)
        self._note.set_text(f"No room for {n_lost} of the names." if n_lost else "")


def _is_shown(text: Text) -> bool:
    return text.axes is not None and text.get_visible()
