"""python -m benchmarks.page: write docs/benchmarks.md and the README's figures from the results."""

from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from benchmarks.harness import Row
from benchmarks.results import markdown, recorded
from steermap.runtime.files import whole_file

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
README = Path(__file__).parents[1] / "README.md"
_START, _END = "<!-- Written from benchmarks/headline.md.jinja -->\n", "<!-- End -->\n"


def render() -> str:
    return _filled("page.md.jinja")


def render_readme() -> str:
    before, rest = README.read_text("utf-8").split(_START)
    return before + _START + _filled("headline.md.jinja") + rest[rest.index(_END) :]


def _filled(template: str) -> str:
    results = recorded()

    def table(*names: str, columns: tuple[str, ...] = ()) -> str:
        """One table of the rows of all these results, with those of one data set together."""
        rows = [row for name in names for row in results.get(name, [])]
        order = [row.get("data") for row in rows]
        rows.sort(key=lambda row: order.index(row.get("data")))
        return markdown(rows, *columns) if rows else "Not measured yet."

    def grid(*names: str, value: str, index: tuple[str, ...] = ("data",)) -> str:
        """One score, with a row for each data set and a column for each method."""
        lines: dict[str, Row] = {}
        for row in (row for name in names for row in results.get(name, [])):
            line = lines.setdefault(row["data"], {column: row[column] for column in index})
            line[row["method"]] = row[value]
        return markdown(list(lines.values())) if lines else "Not measured yet."

    def row(name: str, **wanted: Any) -> Row:
        (found,) = (row for row in results[name] if all(row[k] == v for k, v in wanted.items()))
        return found

    source = Path(__file__).with_name(template).read_text("utf-8")
    return Template(source, undefined=StrictUndefined, keep_trailing_newline=True).render(
        table=table, grid=grid, row=row
    )


def write() -> None:
    for path, text in (PAGE, render()), (README, render_readme()):
        with whole_file(path) as temporary:
            temporary.write_text(text, "utf-8")


if __name__ == "__main__":
    write()
