"""What a cytometer's channel names and values say about its data."""

import re
from collections.abc import Sequence

import numpy as np

from steermap.validation.matrix import Array

# Logicle ends near 4.5 and arcsinh near 10, whereas raw intensities reach hundreds at least.
_MAX_TRANSFORMED = 20
_NOT_A_MARKER = re.compile(
    r"(?i)\W*((fj)?comp-)?("
    r"[bvr]?[- ]?(fsc|ssc)\d*([\W_].*|[ahw])?|(fs|ss)\d*([\W_]+(lin|log|int|peak|tof|[ahw])\b.*)?"
    r"|(forward|side)[\W_]*scatter.*|(hdr-t|time)([\W_].*|stamp|[lm]sw)?"
    r"|(event|cell)[\W_]*length|(trigger )?pulse[\W_]*width|event[\W_]*(#|no|number|count)?"
    # The Gaussian discrimination channels of a CyTOF describe the shape of a pulse.
    r"|center|offset|width|residual)"
)
_METAL = "(Pd|In|La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Ir|Pt|Bi)"
_ISOTOPE = re.compile(rf"{_METAL}[12]\d\d|[12]\d\d{_METAL}|[A-Z][a-z]?\d{{2,3}}\)?D[id]\b")


def is_marker(name: str) -> bool:
    return _NOT_A_MARKER.fullmatch(name.strip()) is None


def are_isotopes(names: Sequence[str]) -> bool:
    """Whether most markers are named as in mass cytometry, such as Nd142Di or 142Nd_CD19."""
    return sum(_ISOTOPE.search(name) is not None for name in names) > len(names) / 2


def look_raw(markers: Array) -> bool:
    return bool(np.any(np.abs(markers) > _MAX_TRANSFORMED))


def look_transformed(markers: Array) -> bool:
    """Small whole numbers are ion counts, so this is not quite the opposite of `look_raw`."""
    return not look_raw(markers) and bool(np.any(markers % 1 > 0))
