"""Set the cytometry recipe by what a file says about its own values."""

import copy
from collections.abc import Sequence

from steermap.preprocessing.channels import are_isotopes, before_compensation, usual_features
from steermap.preprocessing.cytometry import CytometryRecipe, not_markers
from steermap.preprocessing.intensities import (
    NARROW_COFACTOR,
    look_like_channel_numbers,
    look_raw,
    look_transformed,
)
from steermap.runtime.arguments import argument
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table
from steermap.validation.matrix import Array


def fitted_cytometry(
    table: Table, events: Array, names: Sequence[str], options: ReadOptions
) -> CytometryRecipe:
    """Return the recipe for `events`. It has no spill matrix, as the FCS reader applies that."""
    if instrument := table.instrument:
        recipe = CytometryRecipe(
            cofactor=options.cofactor or instrument.cofactor,
            compensate=False if instrument.compensated else "auto",
            arcsinh=not instrument.transformed,
            linear=[j for j, name in enumerate(names) if name in instrument.not_markers],
        )
    else:
        cofactor = options.cofactor or (NARROW_COFACTOR if are_isotopes(names) else None)
        recipe = CytometryRecipe(cofactor=cofactor or "auto", linear=not_markers(names))
    recipe.fit(events)
    if options.cofactor and not recipe.arcsinh_:
        raise ValueError(f"the markers are already transformed. Leave out {argument('cofactor')}.")
    unclear = not options.cofactor and not are_isotopes(list(_channels(table).values()))
    if unclear and look_like_channel_numbers(events[:, recipe.markers_]):
        raise ValueError(
            "the markers are whole numbers up to 1,023 with few near zero, so they may be channel "
            f"numbers that are already transformed. If so, pass {argument('recipe', 'none')} and "
            f"name them in {argument('columns')}. If they are raw, give {argument('cofactor')}."
        )
    return recipe


def renamed_markers(
    wanted: Sequence[str], trained_on: Sequence[str], table: Table
) -> dict[str, str]:
    """Find the markers that a new file names otherwise: PE-A, Comp-PE-A or CD3 (PE-A) for CD3.

    A compensated copy goes before a raw one, unless the training file had both to choose from.
    """
    channels = _channels(table)
    usual = usual_features(list(channels.values()), list(channels))
    columns = {
        before_compensation(spelling): name
        for (name, channel), use in zip(channels.items(), usual, strict=True)
        for spelling in (name, f"{name} ({channel})")
        if use
    }
    return {
        name: column
        for name in wanted
        if (column := columns.get(before_compensation(name)))
        and (name not in channels or column not in trained_on)
    }


def adapted_to(
    recipe: CytometryRecipe, table: Table, events: Array, options: ReadOptions
) -> CytometryRecipe:
    """Return a copy of a fitted recipe, without the steps that a new file's `events` have had."""
    if table.instrument:
        transformed = table.instrument.transformed
        raw = not transformed
    else:
        markers = events[:, recipe.markers_]
        raw, transformed = look_raw(markers), look_transformed(markers)
    if raw and not recipe.arcsinh_:
        raise ValueError(
            "the file holds raw intensities, but the model was fitted on values that were "
            "already transformed, in a way that it does not know. Compensate and transform "
            "the file as the training data was, or fit the model on raw data."
        )
    own = argument("cofactor", f"{recipe.cofactor_:g}")
    if options.cofactor and f"{options.cofactor:g}" != f"{recipe.cofactor_:g}":
        raise ValueError(f"the model was fitted with {own}. For another cofactor, make a new map.")
    adapted = copy.copy(recipe)
    if transformed and recipe.arcsinh_:
        if not options.cofactor:
            raise ValueError(
                "the file's values are already transformed, but the model was fitted on raw ones. "
                "Give raw values. Or, if these were compensated and transformed by arcsinh with "
                f"the model's cofactor, say so with {own}."
            )
        adapted.arcsinh_, adapted.unmixing_ = False, None
    elif table.instrument and table.instrument.compensated:
        adapted.unmixing_ = None
    elif table.instrument and recipe.compensate is False:
        raise ValueError(
            "the model was fitted on compensated values, but this file has no spill matrix to "
            f"apply. If it was compensated before, pass {argument('compensate', False)}."
        )
    return adapted


def _channels(table: Table) -> dict[str, str]:
    """Return each column's channel. In an export, that is its name."""
    return table.instrument.channels if table.instrument else {c: c for c in table.frame.columns}
