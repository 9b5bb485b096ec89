"""Whether columns are in such different units that a few of them would decide every distance."""

import re
from collections.abc import Sequence

import numpy as np

from steermap.validation.matrix import Array

# Spreads further apart than this count as different units.
_FAR_APART = 10
_COMPONENT_NAME = re.compile(
    r"(?i)(x_)?(pc|pca|svd|lsi|comp|component|dim|emb|embedding|latent|pixel|px)[ _.-]?\d+(_\d+)?"
)


def spread_ratio(sample: Array) -> float:
    """The widest column's standard deviation over the narrowest's, a few quiet columns aside."""
    spreads = np.sort(_varying(sample).std(axis=0, dtype=np.float64))
    spreads = spreads[spreads > 0]
    return float(spreads[-1] / spreads[len(spreads) // 20]) if len(spreads) else 1.0


def units_differ(sample: Array, names: Sequence[str]) -> bool:
    if spread_ratio(sample) <= _FAR_APART or all(map(_COMPONENT_NAME.fullmatch, names)):
        return False
    sample = _varying(sample).astype(np.float64)
    return not any(
        test(sample) for test in (_are_pixels, _are_counts, _are_embeddings, _are_components)
    )


def _varying(sample: Array) -> Array:
    return sample[:, sample.min(axis=0) < sample.max(axis=0)]


def _are_pixels(sample: Array) -> bool:
    """Many columns on one background, most of which reach the same far end."""
    low, high = sample.min(axis=0), sample.max(axis=0)
    background = max(np.mean(low == low.min()), np.mean(high == high.max()))
    full = np.mean(high - low >= 0.8 * (high.max() - low.min()))
    return sample.shape[1] >= 16 and background >= 0.9 and full >= 0.4


def _are_counts(sample: Array) -> bool:
    """Genes, words or the channels of a spectrum: more than anyone would measure one by one."""
    return sample.shape[1] >= 200 and sample.min() >= 0


def _are_embeddings(sample: Array) -> bool:
    """Many columns of like spread on both sides of 0, but for the few loud ones of a network."""
    signed = np.mean((sample.min(axis=0) < 0) & (sample.max(axis=0) > 0))
    narrow, wide = np.quantile(sample.std(axis=0), [0.05, 0.95])
    return sample.shape[1] >= 64 and signed >= 0.8 and wide <= _FAR_APART * narrow


def _are_components(sample: Array) -> bool:
    """Columns that narrow from left to right, and are centred and uncorrelated."""
    spreads = np.maximum(sample.std(axis=0), np.finfo(float).tiny)
    offsets = np.abs(sample.mean(axis=0)) / spreads
    ranks = np.argsort(np.argsort(-spreads))
    if np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] < 0.9:
        return False
    # Components that were fitted on other rows, or not centred, are only roughly so.
    if sample.shape[1] >= 10:
        return bool(np.median(offsets) < 0.3)
    correlations = np.corrcoef(sample, rowvar=False) - np.eye(sample.shape[1])
    # Far less than chance leaves in independent columns; but a large matrix is only sampled.
    luck = 0.1 / np.sqrt(len(sample)) if len(sample) < 100_000 else 0.02
    return bool(offsets.max() < luck and np.abs(correlations).max() < luck)
