"""Small pictures of the rows, encoded afresh and tiled on sheets."""

import io
import os
from base64 import b64encode
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from steermap.html.columns import as_column
from steermap.html.packing import Json, pack_counts
from steermap.runtime.threads import run_tasks
from steermap.runtime.wording import counted
from steermap.validation.matrix import Array

_ACROSS = 16  # Tiles along each side of a sheet.
# The side of a tile in pixels: the larger one for as many pictures as then fit.
_SIDE, _LARGE_SIDE, _MAX_LARGE = 64, 96, 1000
_MAX_LOSSLESS_SIDE = 16  # JPEG would smear pictures this small.
_MAX_FILES = 10_000  # Opening more would take longer than the map.
# Pillow would hand some other formats, such as EPS, to an outside program.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")


def as_images(images: Any, n_rows: int) -> Array:
    """Return the pixels of each row, or its path."""
    if np.ndim(images) == 1:
        return as_column("images", images, n_rows)
    pixels = np.asarray(images)
    has_channels = pixels.ndim == 4 and pixels.shape[3] in (1, 3, 4)
    is_shaped = (pixels.ndim == 3 or has_channels) and len(pixels) == n_rows and pixels.size > 0
    if not is_shaped or pixels.dtype.kind not in "buif":
        raise ValueError(
            f"images must be a path for each of the {n_rows} rows, or numbers of shape ({n_rows}, "
            f"height, width) or ({n_rows}, height, width, 3 or 4); got shape {pixels.shape}"
        )
    return pixels[..., 0] if pixels.shape[3:] == (1,) else pixels


def thumbnails(images: Array, wanted: Array, room: int) -> tuple[Json | None, list[str]]:
    """Return the pictures of as many of the `wanted` rows as fit in `room` bytes, and notes."""
    side = _LARGE_SIDE if len(images) <= _MAX_LARGE else _SIDE
    if images.ndim == 1:
        wanted, tiles_of = wanted[:_MAX_FILES], partial(_file_tiles, side=side)
    else:
        side, limits = min(side, max(images.shape[1:3])), _limits(images[wanted[:1000]])
        tiles_of = partial(_pixel_tiles, side=side, limits=limits)
    sheets, rows, unread = [], [], []
    for start in range(0, len(wanted), _ACROSS**2):
        batch = wanted[start : start + _ACROSS**2]
        tiles, is_read = tiles_of(images[batch])
        unread += batch[~is_read].tolist()
        if is_read.any():
            if (room := room - len(sheet := _sheet(tiles))) < 0:
                break
            sheets.append(sheet)
            rows.append(np.where(is_read, batch, -1))
    notes = []
    if unread:
        example = PureWindowsPath(str(images[min(unread)])).name  # It splits at either slash.
        notes.append(f"{counted(len(unread), 'image')} could not be read, such as “{example}”.")
    if not sheets:
        return None, notes
    held = np.concatenate(rows)
    if (n_held := int(np.sum(held >= 0))) + len(unread) < len(images):
        notes.append(f"It holds the pictures of {n_held:,} rows: suspects first, then a sample.")
    packed = {"sheets": sheets, "rows": pack_counts(held + 1), "across": _ACROSS, "side": side}
    return packed, notes


def _limits(pixels: Array) -> tuple[float, float]:
    """Return the values of black and white."""
    known = pixels[np.isfinite(pixels)]
    low, high = float(known.min(initial=0)), float(known.max(initial=0))
    is_bytes = low == 0 and 127 < high <= 255
    return (0, 255) if is_bytes else (low, high if high > low else low + 1)


def _as_bytes(pixels: Array, limits: tuple[float, float]) -> Array:
    shares = (np.nan_to_num(pixels.astype(np.float32)) - limits[0]) / (limits[1] - limits[0])
    return np.asarray(np.rint(255 * shares.clip(0, 1)), np.uint8)


def _pixel_tiles(pixels: Array, side: int, limits: tuple[float, float]) -> tuple[Array, Array]:
    tiles = _as_bytes(pixels, limits)
    if tiles.shape[1:] not in ((side, side), (side, side, 3)):
        tiles = np.array([_tile(Image.fromarray(each), side) for each in tiles])
    return tiles, np.ones(len(tiles), bool)


def _file_tiles(paths: Array, side: int) -> tuple[Array, Array]:
    tiles = run_tasks([partial(_file_tile, path, side) for path in paths])
    blank = np.full((side, side, 3), 255, np.uint8)
    is_read = np.array([tile is not None for tile in tiles])
    return np.array([blank if tile is None else tile for tile in tiles]), is_read


def _file_tile(path: Any, side: int) -> Array | None:
    # Two leading slashes name another computer on Windows.
    if not isinstance(path, str | os.PathLike) or str(path).startswith(("\\\\", "//")):
        return None
    try:
        if not (file := Path(path).expanduser()).is_file():
            return None
        with Image.open(file, formats=_FORMATS) as image:
            image.draft(None, (2 * side, 2 * side))
            if image.mode.startswith(("I", "F")):  # More than 8 bits, as from a microscope.
                pixels = np.asarray(image)
                return _tile(Image.fromarray(_as_bytes(pixels, _limits(pixels))), side)
            return _tile(ImageOps.exif_transpose(image), side)
    except (OSError, ValueError, SyntaxError, RuntimeError, Image.DecompressionBombError):
        return None


def _tile(image: Image.Image, side: int) -> Array:
    """Return the whole picture in the middle of a white square."""
    factor = side / max(image.size)
    width, height = (max(1, round(factor * length)) for length in image.size)
    small = image.convert("RGBA").resize((width, height), reducing_gap=2)
    tile = Image.new("RGB", (side, side), "white")
    tile.paste(small, ((side - width) // 2, (side - height) // 2), small)
    return np.asarray(tile)


def _sheet(tiles: Array) -> str:
    side, channels = tiles.shape[1], tiles.shape[3:]
    grid = np.zeros((_ACROSS**2, *tiles.shape[1:]), np.uint8)
    grid[: len(tiles)] = tiles
    rows = grid.reshape(_ACROSS, _ACROSS, side, side, *channels).swapaxes(1, 2)
    picture = Image.fromarray(rows.reshape(_ACROSS * side, _ACROSS * side, *channels))
    kind, file = "png" if side <= _MAX_LOSSLESS_SIDE else "jpeg", io.BytesIO()
    picture.save(file, kind, quality=75, subsampling=0)
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"
