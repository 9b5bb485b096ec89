"""The one file of raw results, and its tables as Markdown."""

import json
from pathlib import Path
from typing import Any

from benchmarks.harness import Row

RESULTS = Path(__file__).with_name("results.json")


def recorded() -> dict[str, list[Row]]:
    return json.loads(RESULTS.read_text("utf-8")) if RESULTS.exists() else {}


def record(name: str, rows: list[Row]) -> None:
    """Print a table, and put it in the place of the last one of that name."""
    from steermap.runtime.files import whole_file

    print(f"\n### {name}\n\n{markdown(rows)}", flush=True)
    tables = [
        f'"{key}": [\n' + ",\n".join(json.dumps(row, ensure_ascii=False) for row in table) + "\n]"
        for key, table in sorted((recorded() | {name: rows}).items())
    ]
    with whole_file(RESULTS) as temporary:
        temporary.write_text("{\n" + ",\n".join(tables) + "\n}\n", "utf-8")


def markdown(rows: list[Row], *columns: str) -> str:
    """The named columns, or else all but the times of single rounds."""
    every = dict.fromkeys(column for row in rows for column in row if column != "rounds")
    shown = list(columns or every)
    lines = [shown, ["---"] * len(shown)]
    lines += [[_cell(column, row.get(column)) for column in shown] for row in rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if "seconds" in column or "time" in column:
        return f"{value:.3g}"
    return f"{value:.4f}" if column.split()[0] in ("T", "C") else f"{value:.3f}"
