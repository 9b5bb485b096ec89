"""The rows and groups whose neighbours differ most between two spaces, as tables and lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from steermap.analysis.comparison_result import Comparison
from steermap.analysis.of_data import DataAnalysis, as_series
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

ROWS_FILE, GROUPS_FILE = "changed_rows.csv", "changed_groups.csv"
_PRINTED, _PRINTED_LETTERS = 5, 60


@dataclass(frozen=True)
class Changes:
    """A comparison of two spaces, with what is known of the rows in the first."""

    comparison: Comparison
    result: DataAnalysis
    overlap: Array

    @classmethod
    def of(cls, comparison: Comparison, result: DataAnalysis) -> "Changes | None":
        """Return None for a comparison of methods."""
        return None if comparison.overlap is None else cls(comparison, result, comparison.overlap)

    @property
    def mean(self) -> float:
        return float(np.nanmean(self.overlap))

    @property
    def chance(self) -> float:
        return self.comparison.k / (len(self.overlap) - 1)

    @property
    def kind(self) -> str:
        """What the groups are: the labels, or else the first space's clusters."""
        return "cluster" if self.result.classes is None else "label"

    @cached_property
    def grouping(self) -> Labels:
        if self.result.classes is not None:
            return self.result.classes
        return Labels(self.result.clusters.labels, np.array(self.result.clusters.names))

    @cached_property
    def groups(self) -> pl.DataFrame:
        """One line for each group, the most changed first, with its `code` in `grouping`."""
        codes = np.arange(len(self.grouping.classes))
        table = self.comparison.overlap_by(Labels(self.grouping.codes, codes))
        names = pl.Series(self.kind, self.grouping.classes.tolist()).gather(table["group"])
        return table.rename({"group": "code"}).insert_column(1, names)

    @cached_property
    def order(self) -> Array:
        """The numbers of the rows, the most changed first."""
        return np.argsort(self.overlap, kind="stable")

    @property
    def rows(self) -> pl.DataFrame:
        """One line for each row, in that order."""
        data = self.result.data
        overlap = pl.Series(self.overlap, nan_to_null=True)
        columns = {"id": data.ids, "overlap": overlap, self.kind: as_series(self.grouping)}
        if data.text is not None:
            columns["text"] = data.text
        return pl.DataFrame(columns)[self.order]

    @property
    def lines(self) -> list[str]:
        """The part of the printed summary that says what changed."""
        lines = [f"Neighbour overlap: {self.mean:.3f} (1 is no change, {self.chance:.3f} chance)"]
        groups = self.groups.filter(pl.col("overlap") < 1).head(_PRINTED)
        if len(self.groups) > 1 and len(groups):
            first, second = self.comparison.maps
            lines.append(f"The {self.kind}s that changed most; all are in {GROUPS_FILE}")
            lines += [
                f"  {overlap:.2f}  {_on_one_line(name)}: {before:.0%} of the neighbours share "
                f"the {self.kind} in {first}, {after:.0%} in {second}"
                for _, name, _, overlap, before, after in groups.rows()
            ]
        if len(rows := self.rows.filter(pl.col("overlap") < 1).head(_PRINTED)):
            lines.append(f"The rows that changed most; all are in {ROWS_FILE}")
            lines += [
                f"  {overlap:.2f}  " + "  ".join(map(_on_one_line, [name, *about]))
                for name, overlap, *about in rows.rows()
            ]
        return lines


def _on_one_line(value: object) -> str:
    """A user's text, cut short and without the characters that would steer a terminal."""
    text = "" if value is None else str(value)
    shown = "".join(each if each.isprintable() else " " for each in text[:_PRINTED_LETTERS])
    return shown + "..." * (len(text) > _PRINTED_LETTERS)
