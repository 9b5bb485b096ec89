"""Recognise the axes of an AnnData file's components, as each PCA has axes of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steermap.runtime.arguments import argument
from steermap.validation.matrix import Array

_RECORDED_GENES = 20  # No two analyses agree on so many genes by chance.
_TOLERANCE = 1e-3  # Well above the rounding of single precision.


@dataclass(frozen=True)
class StoredAxes:
    """What a file tells of the axes of a matrix in `obsm`. It may be nothing."""

    # Each gene's weight in each component.
    loadings: dict[str, Array]
    # The components' standard deviations, if they were fitted on exactly the file's cells.
    spreads: list[float] | None = None

    @classmethod
    def of(cls, scores: Array, genes: list[str], loadings: Any) -> "StoredAxes":
        rows: Any = [] if loadings is None else np.nan_to_num(np.asarray(loadings, float))
        spreads = scores.std(axis=0, dtype=float)
        is_centred = np.all(np.abs(scores.mean(axis=0, dtype=float)) <= _TOLERANCE * spreads)
        used = {gene: row for gene, row in zip(genes, rows, strict=False) if row.any()}
        return cls(used, spreads.tolist() if is_centred else None)

    def record(self) -> dict[str, Any]:
        """Return enough to know the axes again, as plain values."""
        genes = sorted(self.loadings, key=lambda gene: -np.abs(self.loadings[gene]).max())
        loadings = {gene: self.loadings[gene].tolist() for gene in genes[:_RECORDED_GENES]}
        return {"loadings": loadings, "spreads": self.spreads}

    def are_same(self, record: dict[str, Any]) -> bool:
        if self.loadings and (known := record["loadings"]):
            shared = known.keys() & self.loadings.keys()
            return bool(shared) and all(_agree(known[g], self.loadings[g]) for g in shared)
        spreads = record["spreads"]
        return not (spreads and self.spreads) or _agree(spreads, self.spreads)

    def require_same(self, record: dict[str, Any], name: str | None) -> None:
        if not self.are_same(record):
            raise ValueError(
                f"this file's {name} comes from another PCA than the model's: its axes differ, so "
                "the cells cannot be compared. Map the reference by its genes, with "
                f"{argument('use_rep', 'X')}, and use that model. Or project the cells on the "
                "reference's axes, as sc.tl.ingest does, and delete their own varm['PCs']."
            )


def _agree(known: Any, found: Any) -> bool:
    width = min(len(known), len(found))
    return np.allclose(known[:width], found[:width], rtol=_TOLERANCE, atol=_TOLERANCE)
