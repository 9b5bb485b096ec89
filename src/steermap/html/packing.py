"""Arrays as compact text, which assets/data.js reads back."""

from base64 import b64encode
from typing import Any, TypeAlias

import numpy as np

from steermap.validation.matrix import Array

Json: TypeAlias = dict[str, Any]


def pack_counts(values: Array) -> Json:
    """Whole numbers from 0, each in as few bytes as the largest needs."""
    width = max(1, (int(values.max(initial=0)).bit_length() + 7) // 8)
    four_bytes = np.ascontiguousarray(values, dtype="<u4").reshape(-1, 1).view(np.uint8)
    return _packed("count", width, four_bytes[:, :width])


def pack_floats(values: Array, width: int = 4) -> Json:
    return _packed("float", width, values.astype(f"<f{width}"))


def _packed(kind: str, width: int, values: Array) -> Json:
    return {"kind": kind, "width": width, "base64": b64encode(values.tobytes()).decode()}
