"""Quality control of raw counts: each cell's depth, and the clusters that only a poor one marks."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from steermap.groups.clusters import Clusters
from steermap.preprocessing.rows import block_rows, sparse_rows
from steermap.runtime.threads import run_chunks
from steermap.tables.dataset import Dataset
from steermap.validation.matrix import Array

# As in human, mouse and fly, perhaps after the name of a genome. MT1A and MTOR are other genes.
_MITOCHONDRIAL = re.compile(r"(?i)(.+_)?mt[-:]")
_FACTOR = 2  # A poor cluster's median is this many times worse than that of the other cells.
_MIN_MITOCHONDRIAL = 0.1  # Healthy cells of most tissues have less.
_MIN_OWN_EFFECT = 0.8  # A large effect, in Cohen's terms.


@dataclass(frozen=True)
class CellQuality:
    """`cells` has `total_counts`, `n_genes` and, if gene names show it, `mitochondrial_share`."""

    cells: pl.DataFrame

    @classmethod
    def of(cls, data: Dataset) -> "CellQuality | None":
        """Return None unless the data is raw counts, whose genes are at hand."""
        preparation = data.preparation
        if preparation is None or not preparation.steps.whole_counts:
            return None
        genes, counts = preparation.feature_names, data.originals.values
        if (data.originals.names or [])[: len(genes)] != genes:
            return None
        is_mitochondrial = np.array([bool(_MITOCHONDRIAL.match(name)) for name in genes])

        def measure(start: int, stop: int) -> Array:
            block = sparse_rows(counts, start, stop, np.float64)[:, : len(genes)]
            np.nan_to_num(block.data, copy=False)
            return np.array([block.sum(axis=1), (block > 0).sum(axis=1), block @ is_mitochondrial])

        total, found, own = np.hstack(run_chunks(measure, counts.shape[0], block_rows(counts)))
        columns = {"total_counts": total, "n_genes": found.astype(np.int64)}
        if is_mitochondrial.any():
            columns["mitochondrial_share"] = own / np.where(total > 0, total, np.nan)
        return cls(pl.DataFrame(columns, nan_to_null=True))

    def poor_clusters(self, clusters: Clusters) -> dict[int, str]:
        """Return the clusters of low quality that no gene of their own marks, and their faults.

        A small cell type, such as platelets, has few counts too, but it also has its markers.
        """
        marked = clusters.markers.filter(
            pl.col("effect_size") >= _MIN_OWN_EFFECT,
            ~pl.col("feature").str.contains(f"^(?:{_MITOCHONDRIAL.pattern})"),
        )["cluster"]
        numbers = range(len(clusters.names)) if len(clusters.names) > 1 else ()
        faults = {at: self._faults(clusters.labels == at) for at in numbers if at not in marked}
        return {at: ", ".join(own) for at, own in faults.items() if own}

    def summary_lines(self, clusters: Clusters) -> dict[str, str]:
        total, genes = self.cells.median().row(0)[:2]
        poor = [f"{at} ({faults})" for at, faults in self.poor_clusters(clusters).items()]
        return {
            "median cell": f"{total:,.0f} counts of {genes:,.0f} genes; no cell was dropped",
            "marked by low quality alone": f"cluster {'; '.join(poor)}" if poor else "no cluster",
        }

    def _faults(self, inside: Array) -> list[str]:
        own, rest = (self.cells.filter(m).median().row(0, named=True) for m in (inside, ~inside))
        words = {"total_counts": "few counts", "n_genes": "few genes"}
        faults = [fault for name, fault in words.items() if own[name] * _FACTOR < rest[name]]
        share, usual = (each.get("mitochondrial_share") or 0 for each in (own, rest))
        if share > max(_FACTOR * usual, _MIN_MITOCHONDRIAL):
            faults.append(f"{share:.0%} mitochondrial")
        return faults
