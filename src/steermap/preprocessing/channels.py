"""What a cytometer's channel names say about its data."""

import re
from collections.abc import Sequence

_NOT_A_MARKER = re.compile(
    r"(?i)\W*((fj)?comp-)?("
    r"(.*[\W_])?([bvry]|uv)?(fsc|ssc|bsc|[slm]als)\d*([\W_].*|[ahw])?|light ?loss.*"
    r"|(fs|ss)\d*([\W_]+(lin|log|int|peak|tof|[ahw])\b.*)?|(forward|side|back)[\W_]*scatter.*"
    r"|(.*[\W_]|acq\w*|event|elapsed)?time(\d+|[\W_].*|stamp|[lm]sw)?|t[lm]sw|hdr-.*"
    r"|(event|cell)[\W_]*length|.*[\W_](w|width|tof)|pulsewidth"
    # The Gaussian discrimination channels of a CyTOF describe the shape of a pulse.
    r"|center|offset|width|residual|bead[\W_]*dist|(bc_)?separation_dist|mahalanobis_dist"
    # What analysis programs add to a file.
    r"|(event|sample|file|batch|(meta)?cluster)[\W_]*(#|id|no|num|number|count|index)?"
    r"|(t-?sne|opt-?sne|umap|flowsom|phenograph)([\W_\d].*|[xy])?)"
)
_METAL = "(Pd|In|La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Ir|Pt|Bi)"
_ISOTOPE = re.compile(rf"{_METAL}[12]\d\d|[12]\d\d{_METAL}|[A-Z][a-z]?\d{{2,3}}\)?D[id]\b")
# A name that says no more than the isotope. Without "Di", only a metal tells it from "Ki67".
_BARE_ISOTOPE = re.compile(
    rf"(\W*(\d{{2,3}}[A-Z][a-z]?|{_METAL}\d{{3}}|[A-Z][a-z]?\d{{2,3}}\)?D[id])[\W_]*)+"
)
# The channels of mass cytometry that serve to clean the data, by name and by their usual isotopes.
_CLEANING = re.compile(
    r"(?i)(?<![a-z])(bc[\W_]?\d*|barcod[a-z]*|dna(?![\W_]*pk)|intercalator|iridium|beads?|eq"
    r"|viability|cisplatin|cispt|live|dead|livedead|l[/_]d|bckg|background|blank|empty)(?![a-z])"
)
_CLEANING_ISOTOPE = re.compile(r"Pd1[01]\d|1[01]\dPd|Ce140|140Ce|Ir19[13]|19[13]Ir")
# How FlowJo names the channels that it has compensated: Comp-PE-A, or <PE-A>.
_COMPENSATED = re.compile(r"(?i)(?<![^(])(?:(?:fj)?comp-|<(.+)>)")
_AREA_OR_HEIGHT = re.compile(r"(?i)(.+)[-_ ](?:(a|area|int)|h|height|peak)(?: lin| log)?(?: ::.*)?")


def is_marker(name: str) -> bool:
    """Whether a channel holds an intensity, and not time, scatter, a pulse's shape or a number."""
    return _NOT_A_MARKER.fullmatch(name.strip()) is None


def is_detector(channel: str) -> bool:
    """Whether a channel is named as instruments name them, such as PE-A, FL2 or Nd142Di."""
    return bool(_AREA_OR_HEIGHT.fullmatch(channel) or re.match(r"FL\d", channel)) or are_isotopes(
        [channel]
    )


def are_isotopes(names: Sequence[str]) -> bool:
    """Whether most markers are named as in mass cytometry, such as Nd142Di or 142Nd_CD19."""
    markers = list(filter(is_marker, names))
    return sum(_ISOTOPE.search(name) is not None for name in markers) > len(markers) / 2


def before_compensation(name: str) -> str:
    """Return a name without its mark of compensation: Comp-PE-A gives PE-A."""
    return _COMPENSATED.sub(r"\1", name)


def named_as_compensated(channels: Sequence[str]) -> bool:
    return any(before_compensation(channel) != channel for channel in channels)


def usual_features(channels: Sequence[str], names: Sequence[str], mass: bool = False) -> list[bool]:
    """Say of each channel whether it is mapped by default. `names` gives its marker, if known."""
    copies = _lesser_copies(channels)
    usual = [
        is_marker(channel) and is_marker(name) and channel not in copies
        for channel, name in zip(channels, names, strict=True)
    ]
    if not (mass or are_isotopes(channels) or "event_length" in map(str.lower, channels)):
        return usual
    usual = [use and not _CLEANING.search(name) for use, name in zip(usual, names, strict=True)]
    named = [use and not _BARE_ISOTOPE.fullmatch(n) for use, n in zip(usual, names, strict=True)]
    # Where the antibodies are named, a channel without a name had none.
    if (list(names) != list(channels) and any(named)) or sum(named) > sum(usual) / 3:
        return named
    return [use and not _CLEANING_ISOTOPE.search(n) for use, n in zip(usual, names, strict=True)]


def _lesser_copies(channels: Sequence[str]) -> set[str]:
    """Return the heights of pulses that have an area too, and the raw twins of compensated ones."""
    plain = {channel: before_compensation(channel) for channel in channels}
    pulses = {c: match for c in channels if (match := _AREA_OR_HEIGHT.fullmatch(plain[c]))}
    with_area = {match[1] for match in pulses.values() if match[2]}
    heights = {c for c, match in pulses.items() if match[1] in with_area and not match[2]}
    return heights | {name for channel, name in plain.items() if name != channel}
