"""A command's --help, with its flags under headings and the common ones first."""

from typing import Any

from typer.core import TyperCommand

# A flag that is not listed goes under the first heading.
_HEADINGS = {
    "Common options": "--map --methods --spaces --label --target --color --columns --id -o",
    "Studies": "--samples --sample --batch --condition --block --split",
    "Texts and labels": "--embed --embedder --text --labels --unlabelled",
    "Figures and the report": "--figure --title --size --palette --highlight --keep --images",
    "The map": "--method --set --clusters --seed --seeds --like --hold",
    "Scores and control fits": "-k --metric --shuffle-test --unsteered --uncorrected",
    "Preparing the data": "--exclude --scale --missing --categorical --recipe --pca --cofactor "
    "--compensate",
    "Reading the file": "--sheet --use-rep --transpose --header --sep --decimal --encoding "
    "--map-columns",
    "Large data": "--fit-sample --scheduler --model-rows",
}
_PLACES = {
    flag: (rank, place)
    for rank, flags in enumerate(_HEADINGS.values())
    for place, flag in enumerate(flags.split())
}


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments, sections = [], {heading: list[Any]() for heading in _HEADINGS}
        for flag in sorted(self.get_params(ctx), key=_place):
            if flag.param_type_name == "argument":
                # Older typers lose an argument's help beside click 8.5.
                arguments.append((flag.metavar, flag.help or ""))  # type: ignore[attr-defined]
            else:
                sections[list(_HEADINGS)[_place(flag)[0]]].append(flag.get_help_record(ctx))
        for heading, entries in ({"Arguments": arguments} | sections).items():
            if entries:
                with formatter.section(heading):
                    formatter.write_dl(entries, col_max=24)


def _place(flag: Any) -> tuple[int, int]:
    return _PLACES.get(flag.opts[0], (0, len(_PLACES)))
