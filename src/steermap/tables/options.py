"""What a user can say about a file that cannot be guessed from it."""

from dataclasses import dataclass, field

from steermap.validation.parameters import check_choice

SCALES = ("auto", "standard", "none")
MISSING = ("median", "error")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The input flags. None means "find it out". Columns are given by name or by position."""

    label: str | None = None
    target: str | None = None
    color: str | None = None
    id: str | None = None
    columns: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    # True or False, or the header's line, counted from 1.
    header: bool | int | None = None
    # A space stands for any run of spaces and tabs.
    sep: str | None = None
    decimal: str | None = None
    # Settles a file whose numbers could be read with either mark, and no other file.
    usual_decimal: str | None = None
    sheet: str | None = None
    scale: str = "auto"
    missing: str = "median"
    labels: str | None = None
    use_rep: str | None = None
    # Whether the numbers are distances between the rows.
    precomputed: bool | None = None

    @property
    def named_columns(self) -> list[str]:
        """The columns that flags give a role, as they were typed."""
        return [name for name in (self.label, self.target, self.color, self.id) if name]

    def __post_init__(self) -> None:
        check_choice("--scale", self.scale, SCALES)
        check_choice("--missing", self.missing, MISSING)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ','; got {self.decimal!r}")
        if self.sep is not None and (len(self.sep.encode()) != 1 or self.sep in '"\r\n'):
            raise ValueError(f"--sep must be one ASCII character, tab or space; got {self.sep!r}")
