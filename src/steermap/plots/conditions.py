"""Figures of a comparison of conditions: the map of its effect, and each sample's shares."""

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.ticker import PercentFormatter

from steermap.analysis.conditions import effect_name
from steermap.groups.abundance import Abundance
from steermap.groups.design import FALSE_DISCOVERY_RATE, Design
from steermap.plots.canvas import new_axes, style_chart
from steermap.plots.dots import draw_dots, shade
from steermap.plots.figures import MAP_SIZE
from steermap.plots.geometry import View, flatten, flattening_note
from steermap.plots.legends import draw_color_bar
from steermap.plots.lettering import NOTE_STYLE, plain_text, set_notes, shortened, wrapped
from steermap.plots.palette import INK, MUTED, as_rgb, color_of
from steermap.plots.wording import far_note
from steermap.validation.matrix import Array

_MAX_CLUSTERS, _ACROSS, _PANEL_SIZE = 30, 5, (2.4, 2.4)
_MAX_NAME, _NAME_LINE, _MAX_CONDITION = 56, 28, 16  # In letters.
# The samples of a condition are spread over this share of the distance to the next.
_SPREAD = 0.4
# The palest shades are left out: they would be lost among the grey rows.
_SHADES = np.r_[np.linspace(0, 0.35, 32), np.linspace(0.65, 1, 32)]


def plot_effect(positions: Array, change: Abundance) -> Axes:
    """Draw the map, shaded by the effect where a change is called, and grey elsewhere."""
    (ax,) = new_axes(1, MAP_SIZE)
    view, called = View.of(flatten(positions)), change.called
    colors = as_rgb([MUTED]).repeat(len(called), axis=0)
    if called.any():
        effects = change.effect[called]
        reach = np.quantile(np.abs(effects), 0.98)
        ramp = ListedColormap(colormaps["RdBu_r"](_SHADES))
        shades = ScalarMappable(Normalize(-reach, reach), ramp)
        colors[called] = shade(shades, effects)
        draw_color_bar([ax], shades, effects, effect_name(change))
    draw_dots(ax, view, colors, called)
    ax.set_title("Where the conditions differ" if called.any() else "No region is called changed")
    note = (
        f"{called.mean():.1%} of the rows are called, at q < {FALSE_DISCOVERY_RATE}; the rest are "
        f"grey. For the whole study, p = {change.p_value:.2g}."
    )
    set_notes(ax, [note, flattening_note(positions.shape[1]), far_note(view.n_far)])
    return ax


def plot_shares(change: Abundance) -> Axes:
    """Draw a panel for each cluster, with a dot for each sample; return the first."""
    shown = change.table.sort("q_value", "p_value", "group").head(_MAX_CLUSTERS)
    axes = new_axes(len(shown), _PANEL_SIZE, _ACROSS)
    for ax, (group, name, q) in zip(axes, shown["group", "name", "q_value"].rows(), strict=True):
        shares = change.shares.filter(pl.col("group") == group)["share"].to_numpy()
        _draw_shares(ax, shares, change._design)
        lines = dict.fromkeys([f"cluster {group}", wrapped(shortened(name, _MAX_NAME), _NAME_LINE)])
        weight = "bold" if q < FALSE_DISCOVERY_RATE else "normal"
        title = "\n".join([*lines, f"q = {q:.2g}"])
        ax.set_title(title, **plain_text([name], fontsize=8, fontweight=weight))
    figure = axes[0].figure
    figure.supylabel("Share of the sample's rows", fontsize=9)
    note = "Each dot is a sample."
    if change._design.is_trend:
        note += " The horizontal axis is its condition."
    if len(shown) < len(change.table):
        note += f" Of {len(change.table):,} clusters, these have the lowest q."
    figure.supxlabel(note, **NOTE_STYLE)
    return axes[0]


def _draw_shares(ax: Axes, shares: Array, design: Design) -> None:
    conditions, codes = design.conditions, design.conditions.codes
    if design.is_trend:
        places, colors = conditions.classes[codes].astype(float), [color_of(0)]
    else:
        places, colors = codes.astype(float), list(map(color_of, codes))
        for code in range(len(conditions.classes)):
            own = np.flatnonzero(codes == code)
            places[own] += _SPREAD * ((np.arange(len(own)) + 0.5) / len(own) - 0.5)
            typical = np.sqrt(shares[own]).mean() ** 2  # As the test takes it.
            ax.hlines(typical, code - _SPREAD / 1.5, code + _SPREAD / 1.5, INK, lw=1)
        names = [shortened(name, _MAX_CONDITION) for name in conditions.spellings]
        is_crowded = len(names) * max(map(len, names)) > 2 * _MAX_CONDITION - 4
        ax.set_xticks(range(len(names)), names, rotation=90 * is_crowded, **plain_text(names))
        ax.set_xlim(-0.6, len(names) - 0.4)
    for block in np.unique(design.blocks) if design.blocks.any() else ():
        own = np.flatnonzero(design.blocks == block)
        if len(own) == len(set(codes[own])):  # A subject, followed through the conditions.
            own = own[np.argsort(places[own])]
            ax.plot(places[own], shares[own], color=MUTED, linewidth=0.8, zorder=1)
    ax.scatter(places, shares, s=16, c=colors, linewidths=0, zorder=3, clip_on=False)
    ax.set_ylim(0, 1.08 * shares.max() or 1)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.tick_params(labelsize=8)
    style_chart(ax)
