"""A model's values as strict JSON, with its arrays stored separately.

What JSON lacks becomes an object with one key, which names the kind: {"tuple": [1, 2]}.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from steermap.validation.matrix import Array


def encode_fields(fields: Mapping[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """Return the fields as JSON. Their arrays are added to `arrays`, and referred to by name."""
    encoded = {}
    for name, value in fields.items():
        try:
            encoded[name] = _encode(value, arrays)
        except TypeError as error:
            raise ValueError(
                f"cannot save this model: its {name} holds {error}, and a model file holds only "
                "numbers and text. Set it to a plain value and fit again, or use joblib.dump."
            ) from None
    return encoded


def decode_fields(fields: Mapping[str, Any], arrays: Mapping[str, Array]) -> dict[str, Any]:
    return {name: _decode(value, arrays) for name, value in fields.items()}


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    match value:
        case np.number() | np.bool_():  # Its type decides the precision of what it multiplies.
            return {"scalar": [value.dtype.name, _encode(value.item(), arrays)]}
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | int() | float() | str():
            return value
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
        case np.ndarray() if value.dtype.hasobject:  # .npy would pickle these.
            return {"objects": _encode(value.tolist(), arrays)}
        case np.ndarray():
            return {"array": _store(value, arrays)}
        case _ if sparse.issparse(value):
            rows = sparse.csr_array(value)
            return {
                "csr": _encode([list(rows.shape), rows.data, rows.indices, rows.indptr], arrays)
            }
        case _ if hasattr(value, "__array__"):
            return _encode(np.asarray(value), arrays)
    raise TypeError("a function" if callable(value) else f"a {type(value).__name__}")


def _store(array: Array, arrays: dict[str, Array]) -> str:
    known = (name for name, other in arrays.items() if other is array)
    name = next(known, f"arrays/{len(arrays)}.npy")
    arrays[name] = array
    return name


def _decode(value: Any, arrays: Mapping[str, Array]) -> Any:
    match value:
        case None | int() | float() | str():
            return value
        case list():
            return [_decode(item, arrays) for item in value]
        case {"scalar": [dtype, number]}:
            return np.dtype(dtype).type(_decode(number, arrays))
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"objects": items}:
            return np.array(_decode(items, arrays), dtype=object)
        case {"array": name}:
            return arrays[name]
        case {"csr": [shape, *parts]}:
            matrix = sparse.csr_array(tuple(_decode(parts, arrays)), shape=tuple(shape))
            matrix.check_format(full_check=True)  # Compiled loops trust the indices.
            return matrix
    raise ValueError(f"unknown kind of value: {list(value)}")
