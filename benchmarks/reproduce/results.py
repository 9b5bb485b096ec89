"""What a part hands back: tables, and claims whose verdicts follow from their checks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

_HEADINGS = {
    "trustworthiness": "T",
    "continuity": "C",
    "between_class_trustworthiness": "T between",
    "within_class_continuity": "C within",
    "knn_gain": "kNN gain",
    "knn_accuracy": "map accuracy",
}


class Check(NamedTuple):
    passed: bool
    evidence: str


@dataclass(frozen=True)
class Claim:
    statement: str
    checks: list[Check]

    @property
    def verdict(self) -> str:
        passed = [check.passed for check in self.checks]
        return "holds" if all(passed) else "holds in part" if any(passed) else "does not hold"


@dataclass(frozen=True)
class Result:
    """`tables` holds Markdown, by title."""

    tables: dict[str, str]
    claims: list[Claim] = field(default_factory=list)

    def as_text(self) -> str:
        lines = [f"{title}\n\n{table}\n" for title, table in self.tables.items()]
        for claim in self.claims:
            lines.append(f"{claim.statement}: {claim.verdict}")
            lines += [f"    {_marked(check)}" for check in claim.checks]
        return "\n".join([*lines, ""])


def markdown(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def claims_table(claims: list[Claim]) -> str:
    return markdown(
        ["claim", "verdict", "checks"],
        [(c.statement, f"**{c.verdict}**", "<br>".join(map(_marked, c.checks))) for c in claims],
    )


def scores_table(medians: pl.DataFrame) -> str:
    """The medians of a comparison. The data's own accuracy stands beside that of the maps."""
    headings = ["method", *_HEADINGS.values()]
    headings[-1] += f" (data: {medians['data_knn_accuracy'][0]:.3f})"
    forms = [".4f", ".4f", ".4f", ".4f", "+.3f", ".3f"]
    rows = medians.select("method", *_HEADINGS).rows()
    return markdown(headings, [[name, *map(format, values, forms)] for name, *values in rows])


def by_method(medians: pl.DataFrame) -> dict[str, dict[str, float]]:
    return {row["method"]: row for row in medians.iter_rows(named=True)}


def _marked(check: Check) -> str:
    return f"{'yes' if check.passed else 'NO'}: {check.evidence}"
