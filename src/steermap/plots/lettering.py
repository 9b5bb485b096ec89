"""Users' text in Matplotlib: never read as a formula, and in a font that has its letters."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes

# Longer names make a legend wider than its map.
_MAX_NAME_LENGTH = 32


def shortened(text: str, max_length: int = _MAX_NAME_LENGTH) -> str:
    """Cut in the middle, as long names often differ only at their ends."""
    half = max_length // 2
    return text if len(text) <= max_length else f"{text[:half]}…{text[1 - half :]}"


def set_title(ax: Axes, title: str | None) -> None:
    if title:
        ax.set_title(title, **plain_text([title]))


def plain_text(texts: Iterable[str], **more: Any) -> dict[str, Any]:
    """The properties with which Matplotlib draws these texts as they are."""
    families = list(matplotlib.rcParams["font.family"])
    missing = {ord(letter) for text in texts for letter in text if not letter.isascii()}
    if missing:
        missing -= _letters(font_manager.findfont(font_manager.FontProperties()))
    for font in _upright_fonts() if missing else ():
        if found := missing & _letters(font.fname):
            families.append(font.name)
            missing -= found
        if not missing:
            break
    return {"parse_math": False, "usetex": False, "fontfamily": families, **more}


def _upright_fonts() -> list[font_manager.FontEntry]:
    """Sans-serif faces first. Matplotlib's "Last Resort" font has only a box for each letter."""
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    ]
    return sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name))


@cache
def _letters(font_path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(font_path).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives uninstalled ones.
        return frozenset()
