"""The widget that `explore` returns. Only this module needs anywidget."""

import json
from contextlib import suppress
from typing import Any

import numpy as np

from steermap.html.rendering import Report, assets
from steermap.plots.wording import as_text
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError(
        'explore needs anywidget. In a clone of steermap, run: pip install ".[notebook]"'
    ) from error


class View(anywidget.AnyWidget):
    """A report in a sandboxed frame. assets/widget.js passes messages to it and from it."""

    _esm = assets("widget.js")
    _page = traitlets.Unicode().tag(sync=True)
    # The reader's decisions, as assets/storage.js writes them.
    _work: Any = traitlets.Dict().tag(sync=True)
    selection = traitlets.Any([]).tag(sync=True)

    def __init__(self, page: Report, labels: Labels | None, n_rows: int) -> None:
        self._title, self._n_rows, self._leaves = page.title, n_rows, page._leaves
        self._given = Labels(np.full(n_rows, -1), np.array([])) if labels is None else labels
        super().__init__(_page=page.html.encode(errors="replace").decode(), selection=[])
        self._pieces: list[str] = []
        self.on_msg(self._receive)

    def _receive(self, _: Any, message: dict[str, Any], buffers: Any) -> None:
        """The page sends a value as JSON, in as many pieces as its size calls for."""
        self._pieces.append(message["piece"])
        if message["isLast"]:
            text, self._pieces = "".join(self._pieces), []
            name = "selection" if message["name"] == "selection" else "_work"
            setattr(self, name, json.loads(text))

    def __repr__(self) -> str:
        return f"View(title={self._title!r})"

    @property
    def labels(self) -> Array:
        """Every row's label after the corrections, or None if it has none."""
        labels = self._given.decode(self._given.codes)
        for _, name, rows in self._work.get("rows", []):
            labels[rows] = self._class_named(name)
        is_plain = set(map(type, labels)) in ({int}, {float}, {bool})
        return np.array(labels.tolist()) if is_plain else labels

    @property
    def decisions(self) -> Array:
        """For each row, "accepted", "kept", "relabelled", "dropped", or "" if there is none."""
        decisions = np.full(self._n_rows, "", object)
        for decision, _, rows in self._work.get("rows", []):
            decisions[rows] = decision
        return decisions

    @property
    def clusters(self) -> Array | None:
        """The name of each row's cluster as the page shows it, or None until it has shown any."""
        names = self._work.get("nameOfLeaf")
        return None if names is None else np.array(names, object)[self._leaves]

    def _class_named(self, name: str) -> Any:
        """The page knows classes as texts. Give them back in the type that they came in."""
        classes = self._given.classes
        known = {
            as_text(each): value for each, value in zip(classes, classes.tolist(), strict=True)
        }
        if name in known:
            return known[name]
        if (kinds := set(map(type, known.values()))) in ({int}, {float}):
            with suppress(ValueError):
                return kinds.pop()(name)
        return name or None

    @traitlets.validate("selection")
    def _as_row_numbers(self, proposal: Any) -> list[int]:
        rows = np.atleast_1d([] if proposal.value is None else proposal.value)
        if rows.dtype == bool and rows.shape == (self._n_rows,):
            rows = np.flatnonzero(rows)
        are_numbers = rows.ndim == 1 and (rows.dtype.kind in "iu" or not rows.size)
        if not (are_numbers and np.all((rows >= 0) & (rows < self._n_rows))):
            raise ValueError(
                f"selection must be a boolean mask of {self._n_rows:,} rows, or row numbers from 0 "
                f"to {self._n_rows - 1:,}; got {rows.size:,} values of type {rows.dtype}"
            )
        return list(dict.fromkeys(rows.tolist()))
