"""Keep out of `apply` and `update` what the model's table excluded, and what the user adds."""

from dataclasses import replace

import numpy as np

from steermap.model_file.saving import SavedModel
from steermap.runtime.arguments import argument
from steermap.tables.columns.privacy import refuse_excluded_roles
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, match_column, select_columns


def without_excluded(saved: SavedModel, table: Table, options: ReadOptions) -> SavedModel:
    """Return the model without the roles and the old rows' values of the excluded columns."""
    if (old := saved.preparation) is None:
        return saved
    roles = {role: getattr(old, role) for role in ("id", "text", "color")}
    used = [*old.features, *old.categorical, *filter(None, [old.label, old.target])]
    known = [*old.columns, *old.excluded, *used, *filter(None, roles.values())]
    names = list(dict.fromkeys([*table.frame.columns, *known]))
    typed = select_columns(options.exclude, names, "exclude", table.frame.columns)
    excluded = list(dict.fromkeys([*old.excluded, *(match_column(n, known) or n for n in typed)]))
    if needed := set(excluded).intersection(used):
        raise ValueError(
            f"{argument('exclude')}: the model was made from {min(needed)!r}, and holds its "
            "values. To keep it out of the results, map the first table again without it."
        )
    here = select_columns(excluded, table.frame.columns, "exclude", required=False)
    given = {role: match_column(name, table.frame.columns) for role, name in options.roles.items()}
    refuse_excluded_roles({role: name for role, name in given.items() if name}, here)
    lost = {role: None for role, name in roles.items() if name in excluded}
    if "text" in lost and (clusters := saved.clusters):  # Their names are words of that column.
        numbered = np.array([f"cluster {number}" for number in range(len(clusters.classes))])
        saved = replace(saved, clusters=replace(clusters, classes=numbered))
    return replace(
        saved,
        preparation=replace(old, excluded=excluded, **lost),  # type: ignore[arg-type]
        ids=None if "id" in lost else saved.ids,
        labels=None if "color" in lost and not old.label else saved.labels,
    )


def kept_names(saved: SavedModel, table: Table, options: ReadOptions) -> list[str]:
    """Return the columns of new rows that `keep` names, and that are not excluded."""
    names = table.frame.columns
    excluded = [*options.exclude, *(saved.preparation.excluded if saved.preparation else [])]
    withheld = select_columns(excluded, names, "exclude", required=False)
    return [name for name in select_columns(options.keep, names, "keep") if name not in withheld]
