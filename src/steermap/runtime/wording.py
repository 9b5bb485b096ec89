"""Lists and counts, as messages write them."""

from collections.abc import Sequence


def listed(names: Sequence[str], limit: int = 12) -> str:
    return ", ".join(names if len(names) <= limit else [*names[: limit - 2], "...", *names[-2:]])


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def row_name(number: int) -> str:
    """Rows are numbered as the ids of a table without any are."""
    return f"row {number:,} (counting from 0)"
