"""What the user asked of the pictures, and map.png."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from steermap.analysis.pipeline.hooks import Hooks
from steermap.analysis.pipeline.results import MapResult
from steermap.cli.console import log, warnings_so_far
from steermap.plots.groups import find_names
from steermap.plots.wording import class_names
from steermap.runtime.background import in_background
from steermap.tables.dataset import Dataset
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice
from steermap.validation.targets import Target


@dataclass(frozen=True)
class Display:
    formats: list[str] = field(default_factory=list)  # Besides PNG.
    highlight: list[str] = field(default_factory=list)
    images: str | None = None

    def __post_init__(self) -> None:
        for name in self._suffixes:
            check_choice("--figure", name, ("png", "svg", "pdf"))

    @property
    def _suffixes(self) -> list[str]:
        typed = [name.strip(". ").lower() for item in self.formats for name in item.split(",")]
        return list(dict.fromkeys(["png", *typed]))

    @property
    def figure_files(self) -> list[str]:
        return [f"map.{suffix}" for suffix in self._suffixes]

    @property
    def files(self) -> list[str]:
        return [*self.figure_files, "report.html"]

    def check_highlight(self, dataset: Dataset) -> None:
        """Classes are known before the fit, unlike the names of islands."""
        if isinstance(column := color_column(dataset)[1], Labels):
            find_names(self.highlight, class_names(column))


@contextmanager
def command_hooks(folder: Path, display: Display) -> Iterator[Hooks]:
    """Log to the terminal, and draw the figure into `folder` while the rest of the block runs."""
    with ExitStack() as drawing:

        def start_drawing(result: MapResult) -> None:
            drawing.enter_context(in_background(partial(_draw, result, folder, display)))

        yield Hooks(
            log=log, warnings=warnings_so_far, before_fit=lambda *_: None, once_scored=start_drawing
        )


def _draw(result: MapResult, folder: Path, display: Display) -> None:
    # Importing Matplotlib takes as long as drawing, so it belongs in the background too.
    from steermap.plots.images import write_map_image

    scored = result.scored
    name, column = color_column(scored.dataset)
    write_map_image(
        [folder / file for file in display.figure_files],
        scored.positions,
        column,
        result.title,
        name,
        islands=scored.islands,
        highlight=display.highlight,
        steered=scored.quality if result.is_steered else None,
    )


def color_column(dataset: Dataset) -> tuple[str | None, Target | None]:
    """Return the name and the values of the column that colours the pictures."""
    return next(iter(dataset.named_targets.items()), (None, None))
