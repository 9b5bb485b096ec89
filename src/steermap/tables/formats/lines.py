"""Account for every line of a text file, so that no row can be lost in silence."""

from dataclasses import dataclass

from steermap.runtime.wording import counted, row_name


@dataclass
class LineCount:
    """What became of the lines below the header. Those above it are in the layout's notes."""

    total: int = 0
    rows: int = 0
    empty: int = 0
    comments: int = 0
    # Lines that continue a quoted cell, and the first row, counted from 1, that has one.
    continued: int = 0
    first_continued: int = 0
    # The first row, counted from 1, that has too few cells.
    first_short: int = 0

    def check(self) -> None:
        if self.total != self.rows + self.empty + self.comments + self.continued:
            raise ValueError(
                f"the file's {counted(self.total, 'line')} gave {counted(self.rows, 'row')}, and "
                "not all the others can be explained. Check its quotes, or save it as Parquet."
            )

    def report(self, declared_rows: int | None) -> list[str]:
        """Refuse a file that is cut short, and return notes on the lines that are not rows."""
        if declared_rows not in (None, self.rows):
            raise ValueError(
                f"the first line announces {declared_rows:,} rows, but the file has "
                f"{self.rows:,}. If it is cut short, copy it again. If you removed or added rows, "
                "correct that line."
            )
        if self.first_short == self.rows > 0:
            raise ValueError(
                f"only the last row, {row_name(self.rows - 1)}, has too few cells, "
                "so the file seems cut "
                "short. Copy it again, or else complete or delete that row."
            )
        notes = [f"Skipped {counted(self.empty, 'empty line')}."] if self.empty else []
        if self.continued:
            notes.append(
                f"Read {counted(self.continued, 'line break')} inside quotes as part of a cell, "
                f"the first in {row_name(self.first_continued - 1)}."
            )
        return notes
