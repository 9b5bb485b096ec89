"""Warnings about a misleading map, which the command and the report both show."""

import math

from steermap.analysis.shuffle import ShuffleTestResult
from steermap.analysis.twin import TwinTestResult
from steermap.indicators.quality import Quality
from steermap.methods.epsilon import MAX_SHUFFLED_GAIN

# On a scale from chance (0) to perfect accuracy (1): the most that counts as near chance in the
# data, and the smallest rise in the map that a reader would see as separation.
_NEAR_CHANCE, _CLEAR_RISE = 0.15, 0.2
# More pairs make a sentence hard to read.
MAX_PAIRS_NAMED = 3
# A map's R² may exceed the data's by this much before it misleads.
_CLEAR_R2_RISE = 0.2


def cautions(
    quality: Quality, shuffle: ShuffleTestResult | None = None, twin: TwinTestResult | None = None
) -> list[str]:
    """Return any reasons to doubt the classes or the trend that a map shows."""
    found = (
        _invented(shuffle),
        _separated_twins(twin),
        _near_chance(quality) or _separated_pairs(quality),
        _overstated_trend(quality),
    )
    return [caution for caution in found if caution]


def _invented(shuffle: ShuffleTestResult | None) -> str | None:
    if shuffle is None or not shuffle.invents_classes:
        return None
    return (
        "This method, with these settings, separates classes even when the labels are shuffled "
        f"(kNN gain {shuffle.knn_gain:+.3f}, where up to {MAX_SHUFFLED_GAIN} is harmless). "
        "Separation in this map is no evidence that the classes differ. Steer less (for "
        "ClassNeRV, lower epsilon), or use a method that ignores the labels."
    )


def _separated_twins(twin: TwinTestResult | None) -> str | None:
    if twin is None or not twin.invents_classes:
        return None
    return (
        "This method, with these settings, separates classes that do not differ. When class "
        f"{twin.split_class} was split in two at random, {twin.purity:.0%} of its rows' neighbours "
        "in that class were from the same half, where 50% is right. A gap between two classes in "
        "this map is no evidence that they differ. Steer less, or use a method that ignores the "
        "labels."
    )


def _overstated_trend(quality: Quality) -> str | None:
    in_map, in_data = quality.knn_r2, quality.data_knn_r2
    if in_map is None or in_data is None:
        return None
    # For unrelated values, the two differ by about 1/√N by chance alone.
    noise = 3 / math.sqrt(quality.n_scored)
    if in_map - max(in_data, 0) <= max(_CLEAR_R2_RISE, noise):
        return None
    return (
        "The map orders the rows by the target much better than the data does: the neighbours' "
        f"R² is {in_map:.2f} in the map but {in_data:.2f} in the data. If the target steered the "
        "map, do not take the trend as a finding."
    )


def _near_chance(quality: Quality) -> str | None:
    in_map, in_data = quality.knn_accuracy, quality.data_knn_accuracy
    chance = quality.chance_accuracy
    if in_map is None or in_data is None or chance is None:
        return None
    # Two standard errors of a difference of two shares, at their widest.
    noise = math.sqrt(2 / min(quality.n_labelled, quality.n_scored))
    if in_data - chance > _NEAR_CHANCE * (1 - chance):
        return None
    if in_map - max(in_data, chance) <= max(_CLEAR_RISE * (1 - chance), noise):
        return None
    return (
        "The map separates classes that are near chance in the data: a row's neighbours predict "
        f"its class {in_map:.0%} of the time in the map but {in_data:.0%} in the data, and always "
        f"predicting the largest class scores {chance:.0%}. Do not take the separation as a "
        "finding."
    )


def _separated_pairs(quality: Quality) -> str | None:
    pairs = quality.parted_classes
    if not pairs:
        return None
    named = "; ".join(f"{a} and {b}" for a, b in pairs[:MAX_PAIRS_NAMED])
    if len(pairs) > MAX_PAIRS_NAMED:
        named += f"; and {len(pairs) - MAX_PAIRS_NAMED} more"
    return (
        "The map separates classes that neighbours in the data tell apart little better than "
        f"chance ({named}). Do not take the gap between them as a finding."
    )
