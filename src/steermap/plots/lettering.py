"""Users' text in Matplotlib: never read as a formula, and in a font that has its letters."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes

from steermap.plots.canvas import is_sized, size_in_points

NOTE_STYLE: dict[str, Any] = {"fontsize": 7.5, "color": "#555c66"}
_PRINTED_TITLE_SIZE, _PRINTED_NOTE_STYLE = 9, NOTE_STYLE | {"fontsize": 6.5}
# The mean width of a letter and the height of a line, in font sizes.
_LETTER_WIDTH, _LINE_HEIGHT = 0.56, 1.15
# In letters.
_MAX_SHORT_LINE, _OVERRUN = 20, 9
_PHRASE_END, _LETTER_END = re.compile(r"(?<=, )"), re.compile("")
# A word ends after a space or joining mark, or where a capital follows a small letter.
_WORD_END = re.compile(
    r"(?<=[ _/|,;])(?![ _/|,;\d])|(?<= )(?=\d)|(?<=\w-)(?=\w\w)|(?<=[a-z]{3})(?=[A-Z][a-z])"
)


def shortened(text: str, max_length: int) -> str:
    """Cut in the middle, as long names often differ only at their ends."""
    half = max_length // 2
    return text if len(text) <= max_length else f"{text[:half]}…{text[1 - half :]}"


def wrapped(text: str, length: int) -> str:
    """Break a text into even lines of about `length` letters. Only spaces are lost."""
    # Control characters have no shape, and make an SVG file invalid.
    text = re.sub(r"[\x00-\x1f\x7f]", " ", text)
    # A short line may run over, to keep a word whole, or one item of a list such as "high CD4".
    longest = length + _OVERRUN if length <= _MAX_SHORT_LINE else length
    words = _parts([text], _PHRASE_END, length)
    words = _parts(words, _WORD_END, longest if len(words) > 1 else length)
    words = _parts(words, _LETTER_END, longest)
    lines = _fill_lines(words, length)
    for shorter in range(_width(text) // len(lines), length) if len(lines) > 1 else ():
        if len(even := _fill_lines(words, shorter)) == len(lines):
            return "\n".join(even)
    return "\n".join(lines)


def wrapped_to_width(text: str, width: float, font_size: float) -> str:
    """Wrap each line of a text to a width in points."""
    length = max(1, int(width / (_LETTER_WIDTH * font_size)))
    return "\n".join(wrapped(line, length) for line in text.splitlines())


def rough_size(text: str) -> tuple[float, float]:
    """The width and height of a text in font sizes, without the cost of setting it."""
    lines = text.split("\n")
    return _LETTER_WIDTH * max(map(_width, lines)), _LINE_HEIGHT * len(lines)


def _width(text: str) -> int:
    """In Latin letters. Those of Chinese, Japanese and Korean are twice as wide."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _parts(texts: list[str], ends: re.Pattern[str], max_width: float) -> list[str]:
    """Split only the texts that are too wide."""
    return [
        part
        for text in texts
        for part in (ends.split(text) if _width(text) > max_width else [text])
    ]


def _fill_lines(words: list[str], length: int) -> list[str]:
    lines = [""]
    for word in words:
        is_full = lines[-1] and _width((lines[-1] + word).rstrip()) > length
        if is_full and not unicodedata.category(word[:1] or " ").startswith("M"):
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def set_title(ax: Axes, title: str | None) -> None:
    if title:
        style = _title_style(ax, title, "axes.titlesize")
        ax.set_title(wrapped_to_width(title, size_in_points(ax)[0], style["fontsize"]), **style)


def set_figure_title(ax: Axes, title: str | None) -> None:
    if title:
        ax.figure.suptitle(title, **_title_style(ax, title, "figure.titlesize"))


def _title_style(ax: Axes, title: str, setting: Any) -> dict[str, Any]:
    size = font_manager.FontProperties(size=matplotlib.rcParams[setting]).get_size()
    size = min(size, _PRINTED_TITLE_SIZE) if is_sized(ax.figure) else size
    return plain_text([title], fontsize=size)


def set_notes(ax: Axes, notes: Iterable[str]) -> None:
    """Write small print under the axes, each note on a line of its own."""
    text = "\n".join(filter(None, notes))
    if is_sized(figure := ax.figure):  # Its axes may be too narrow for the notes.
        lines = dict.fromkeys(filter(None, [figure.get_supxlabel(), *text.split("\n")]))
        width = 70 * figure.get_figwidth()
        text = wrapped_to_width("\n".join(lines), width, _PRINTED_NOTE_STYLE["fontsize"])
        figure.supxlabel(text, **plain_text([text], **_PRINTED_NOTE_STYLE))
        return
    text = wrapped_to_width(text, 1.1 * size_in_points(ax)[0], NOTE_STYLE["fontsize"])
    ax.set_xlabel(text, **plain_text([text], **NOTE_STYLE))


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
