"""The design of a study: each sample's condition, and the ways it could have been dealt."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from steermap.runtime.wording import counted
from steermap.validation.labels import UNLABELLED, Labels, as_column, as_labels
from steermap.validation.matrix import Array

# A row or a group is called changed if its q-value is below this.
FALSE_DISCOVERY_RATE = 0.1
_MAX_PERMUTATIONS = 2000


@dataclass(frozen=True, eq=False)
class Design:
    """Only samples that have a condition take part."""

    samples: Labels  # Of each row.
    conditions: Labels  # Of each sample, like the blocks.
    blocks: Array

    @classmethod
    def of(cls, sample: Any, condition: Any, block: Any, n_rows: int) -> "Design":
        """Take one value for each row, and refuse a design in which nothing could be found."""
        samples = row_labels("sample", sample, n_rows)
        conditions = _of_samples("condition", condition, samples)
        kept = conditions.known
        blocks = np.zeros(len(kept), np.intp)
        if block is not None:
            blocks = _of_samples("block", block, samples).codes
            if len(lacking := np.flatnonzero(kept & (blocks == UNLABELLED))):
                name = samples.spellings[lacking[0]]
                raise ValueError(f"the sample {name!r} has no block; give every sample one")
        numbers = np.append(np.where(kept, kept.cumsum() - 1, UNLABELLED), UNLABELLED)
        design = cls(
            Labels(numbers[samples.codes], samples.classes[kept]),
            conditions.take(kept),
            np.unique(blocks[kept], return_inverse=True)[1],
        )
        design._check()
        return design

    @property
    def is_trend(self) -> bool:
        """Whether the condition is a number with more than two values."""
        return self.conditions.classes.dtype.kind in "iuf" and len(self.conditions.classes) > 2

    @cached_property
    def coding(self) -> Array:
        """The regressors of each condition: its number, or indicators of all but the first."""
        values = self.conditions.classes
        return values.astype(float)[:, None] if self.is_trend else np.eye(len(values))[:, 1:]

    @cached_property
    def regressors(self) -> Array:
        return self.within_blocks(self.coding[self.conditions.codes].T).T

    def within_blocks(self, values: Array) -> Array:
        """Take the mean of its block from each sample's column."""
        members = np.eye(self.blocks.max() + 1, dtype=values.dtype)[self.blocks]
        return values - values @ (members / members.sum(axis=0)) @ members.T

    @cached_property
    def permuted_bases(self) -> Array:
        """Orthonormal regressors, (permutations, samples, regressors), the real ones first."""
        basis, triangle = np.linalg.qr(self.regressors)
        basis *= np.sign(np.diag(triangle))
        members = [np.flatnonzero(self.blocks == block) for block in range(self.blocks.max() + 1)]
        if self._n_arrangements <= _MAX_PERMUTATIONS:
            every = product(*(_arrangements(own, self.conditions.codes) for own in members))
            orders = np.array([np.concatenate(parts) for parts in every])
        else:
            rng = np.random.default_rng(0)
            tiled = (np.tile(own, (_MAX_PERMUTATIONS - 1, 1)) for own in members)
            orders = np.hstack([rng.permuted(own, axis=1) for own in tiled])
            orders = np.vstack([np.concatenate(members), orders])
        return basis[orders[:, np.argsort(np.concatenate(members))]]

    @cached_property
    def _n_arrangements(self) -> int:
        counts = np.zeros((self.blocks.max() + 1, len(self.conditions.classes)), int)
        np.add.at(counts, (self.blocks, self.conditions.codes), 1)
        orders = math.prod(map(math.factorial, counts.sum(axis=1).tolist()))
        return orders // math.prod(map(math.factorial, counts[counts > 1].tolist()))

    def _check(self) -> None:
        if (n_conditions := len(self.conditions.classes)) < 2:
            raise ValueError(f"a comparison needs at least 2 conditions; got {n_conditions}")
        if not np.isfinite(self.coding).all():
            raise ValueError("the condition has an infinite value; make it finite, or missing")
        spread = np.ptp(self.coding) * len(self.blocks)
        if np.linalg.matrix_rank(self.regressors, 1e-9 * spread) < self.coding.shape[1]:
            raise ValueError(
                "the conditions cannot be told from the blocks, because some never share a block "
                "with the others. A block, such as a patient, must hold several conditions."
            )
        # A permutation that only swaps the names of conditions fits as well as the real one.
        bases = self.permuted_bases
        overlaps = np.square(bases[0].T @ bases).mean(axis=1).sum(axis=1)
        if (least := np.isclose(overlaps, 1).mean()) >= FALSE_DISCOVERY_RATE:
            raise ValueError(
                f"too few samples to test: with {counted(len(self.blocks), 'sample')} in "
                f"{n_conditions} conditions{', in blocks' * bool(self.blocks.any())}, no p-value "
                f"can be below {least:.2g}. Samples are the replicates, however many rows they "
                "have. Two conditions need 4 and 3 samples, or 5 pairs. To look without a test, "
                "split the map by the condition."
            )


def row_labels(name: str, values: Any, n_rows: int) -> Labels:
    if len(column := as_column(values)) != n_rows:
        raise ValueError(f"{name} has {len(column):,} values, but the data has {n_rows:,} rows")
    return as_labels(column, n_rows, signed=True)


def _of_samples(name: str, values: Any, samples: Labels) -> Labels:
    """Return each sample's one value. It need not be written in all of the sample's rows."""
    labels = row_labels(name, values, len(samples))
    known = samples.known & labels.known
    owners, codes = samples.codes[known], labels.codes[known]
    found = np.full(len(samples.classes), UNLABELLED)
    found[owners] = codes
    if len(clashes := np.flatnonzero(found[owners] != codes)):
        owner = owners[clashes[0]]
        a, b = (labels.spellings[code] for code in sorted([codes[clashes[0]], found[owner]]))
        raise ValueError(
            f"the sample {samples.spellings[owner]!r} has more than one {name}: {a!r} and {b!r}. "
            "Give each part its own sample name; if they are of one subject, make that the block."
        )
    used = np.unique(codes)
    return Labels(np.where(found < 0, found, np.searchsorted(used, found)), labels.classes[used])


def _arrangements(samples: Array, conditions: Array) -> list[list[int]]:
    """Return the orders of `samples` that differ in their conditions, the given order first."""
    orders: list[tuple[list[int], list[int]]] = [([], samples.tolist())]
    for _ in samples:
        orders = [
            ([*placed, rest[at]], rest[:at] + rest[at + 1 :])
            for placed, rest in orders
            for at in sorted(np.unique(conditions[rest], return_index=True)[1])
        ]
    return [placed for placed, _ in orders]
