"""Arrays and texts in a compact form, which assets/data.js reads back."""

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from steermap.runtime.threads import run_tasks
from steermap.validation.matrix import Array

Json: TypeAlias = dict[str, Any]

# Base64 writes three bytes as four letters.
PAGE_BYTES_PER_BYTE = 4 / 3


def pack_counts(values: Array) -> Json:
    """Whole numbers from 0, each in as few bytes as the largest needs."""
    width = max(1, (int(values.max(initial=0)).bit_length() + 7) // 8)
    return _pack_numbers("count", values.astype("<u4"), width)


def pack_floats(values: Array, width: int = 4) -> Json:
    """Floats of 2, 4 or 8 bytes, which hold about 3, 7 or 15 digits."""
    with np.errstate(over="ignore"):
        return _pack_numbers("float", values.astype(f"<f{width}"), width)


def pack_texts(texts: Sequence[str]) -> Json:
    encoded = json.dumps(texts, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return {"kind": "texts", "planes": [_deflated(encoded, zlib.Z_DEFAULT_STRATEGY)]}


def size_of(value: Any) -> int:
    """Return the number of bytes that a value takes in the page, nearly."""
    if isinstance(value, dict | list):
        return sum(map(size_of, value.values() if isinstance(value, dict) else value))
    return len(str(value)) + 4


def _pack_numbers(kind: str, values: Array, width: int) -> Json:
    """A plane holds one byte of every number. The high bytes vary little, and so shrink well."""
    planes = values.reshape(-1, 1).view(np.uint8).T[:width]
    # Numbers seldom repeat in phrases, and looking only for runs is several times faster.
    tasks = [partial(_deflated, plane.tobytes(), zlib.Z_RLE) for plane in planes]
    return {"kind": kind, "planes": run_tasks(tasks)}


def _deflated(content: bytes, strategy: int) -> str:
    compressor = zlib.compressobj(1, strategy=strategy)
    return b64encode(compressor.compress(content) + compressor.flush()).decode()
