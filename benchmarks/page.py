"""python -m benchmarks.page: write docs/benchmarks.md from the raw results."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from benchmarks.results import markdown, recorded
from steermap.runtime.files import whole_file

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def render() -> str:
    results = recorded()

    def table(*names: str, columns: tuple[str, ...] = ()) -> str:
        """One table of the rows of all these results, with those of one data set together."""
        rows = [row for name in names for row in results.get(name, [])]
        order = [row.get("data") for row in rows]
        rows.sort(key=lambda row: order.index(row.get("data")))
        return markdown(rows, *columns) if rows else "Not measured yet."

    source = Path(__file__).with_name("page.md.jinja").read_text("utf-8")
    return Template(source, undefined=StrictUndefined, keep_trailing_newline=True).render(
        table=table
    )


def write() -> None:
    with whole_file(PAGE) as draft:
        draft.write_text(render(), "utf-8")


if __name__ == "__main__":
    write()
