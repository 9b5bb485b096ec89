"""Where a run reads its data and leaves its figures and numbers."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from PIL import Image

import steermap as sm
from steermap.analysis.comparison import Comparison
from steermap.plots.canvas import new_axes
from steermap.runtime.files import whole_file
from steermap.validation.matrix import Array

TITLES = {
    "globe": "Globe",
    "isolet5": "Isolet 5",
    "digits_true": "Digits",
    "digits_random": "Digits with random labels",
}
# The authors' settings. Each is also the k at which that data set's maps are scored.
PERPLEXITIES = {"globe": 32, "isolet5": 30, "digits_true": 32, "digits_random": 32}

MAP_SIZE = (2.9, 3.0)
_DOTS_AN_INCH, _COLORS = 80, 192


@dataclass(frozen=True)
class Study:
    data: Path
    folder: Path
    seeds: int

    def locate(self, name: str) -> Path:
        for folder in self.data, self.data / "arrays":
            if (path := folder / f"{name}.npz").is_file():
                return path
        raise FileNotFoundError(f"there is no {name}.npz in {self.data}; see docs/reproduction.md")

    def load(self, name: str) -> tuple[Array, Array]:
        with np.load(self.locate(name)) as arrays:
            X, y = arrays["X"], arrays["y"]
        if name == "isolet5":
            y = np.array(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))[np.unique(y, return_inverse=True)[1]]
        return X, y

    def save_table(self, name: str, table: pl.DataFrame) -> None:
        with whole_file(self.folder / f"{name}.csv") as temporary:
            table.drop("seconds", strict=False).write_csv(temporary, float_precision=5)

    def save_figure(self, name: str, ax: Axes) -> None:
        """Save with a palette, which makes the files small enough to commit."""
        figure: Any = ax.figure
        figure.savefig(picture := io.BytesIO(), format="png", dpi=_DOTS_AN_INCH)
        image = Image.open(picture).convert("RGB").quantize(_COLORS, Image.Quantize.MAXCOVERAGE)
        with whole_file(self.folder / f"{name}.png") as temporary:
            image.save(temporary, format="png", optimize=True)

    def save_maps(self, name: str, comparison: Comparison, across: int) -> None:
        axes = new_axes(len(comparison.maps), MAP_SIZE, across)
        self.save_figure(name, sm.plot(comparison, ax=axes)[0])


def compare_all(
    X: Array, y: Array, methods: dict[str, Any], seeds: Any, k: int, n_scored: int | None = None
) -> Comparison:
    """A verdict against fewer rivals than it names would be false, so here a failure is fatal."""
    comparison = sm.compare(X, y, methods, seeds, k=k, sample_size=n_scored)
    if comparison.failures:
        raise RuntimeError(f"methods failed: {comparison.failures}")
    return comparison
