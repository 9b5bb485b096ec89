"""How a map differs from the earlier one that it was updated from, or fitted near."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from steermap.placement.groups import NO_GROUP
from steermap.runtime.wording import counted
from steermap.validation.matrix import Array


@dataclass(frozen=True)
class Growth:
    moved: Array  # NaN for a new row.
    groups: Array

    @property
    def columns(self) -> pl.DataFrame:
        """What map.csv adds for each row."""
        moved = pl.Series("moved", self.moved, nan_to_null=True)
        rows = pl.Series("rows", ["old", "new"]).gather(moved.is_null().cast(pl.UInt8))
        return pl.DataFrame(
            [rows, moved, pl.Series("new_group", self.groups).replace(NO_GROUP, None)]
        )

    @property
    def shown_columns(self) -> list[pl.Series]:
        named = self.columns.with_columns(new_group="group " + pl.col("new_group").cast(pl.String))
        return [column for column in named if column.count()]

    @property
    def note(self) -> str:
        found = self.to_dict()
        share = f"{found['median_moved']:.1%}"
        moved = f"Half of the old rows moved less than {share} of the map's radius"
        if not found["n_new"]:
            return f'{moved}: colour by "moved" to see which moved most.'
        n_groups = len(found["new_group_sizes"])
        groups = f', and by "new_group" for the {counted(n_groups, "new group")}' * (n_groups > 0)
        return f'{moved}. Colour by "rows" to see the {counted(found["n_new"], "new row")}{groups}.'

    def to_dict(self) -> dict[str, Any]:
        old = self.moved[~np.isnan(self.moved)]
        return {
            "n_old": len(old),
            "n_new": len(self.moved) - len(old),
            "median_moved": float(np.median(old)),
            "moved_95th_percentile": float(np.quantile(old, 0.95)),
            "new_group_sizes": np.bincount(self.groups[self.groups != NO_GROUP]).tolist(),
        }
