"""Set the cytometry recipe by what a file says about its own values."""

import copy
from collections.abc import Sequence

from steermap.preprocessing.channels import are_isotopes, is_marker, look_raw, look_transformed
from steermap.preprocessing.cytometry import (
    FLOW_COFACTOR,
    MASS_COFACTOR,
    CytometryRecipe,
    not_markers,
)
from steermap.runtime.notices import warn
from steermap.tables.table import Table
from steermap.validation.matrix import Array


def cytometry_for(table: Table, feature_names: Sequence[str]) -> CytometryRecipe:
    """Return an unfitted recipe. It has no spill matrix, as the FCS reader has applied that."""
    if (instrument := table.instrument) is None:
        mass = are_isotopes(list(filter(is_marker, feature_names)))
        linear = not_markers(feature_names)
        return CytometryRecipe(cofactor=MASS_COFACTOR if mass else "auto", linear=linear)
    return CytometryRecipe(
        cofactor=MASS_COFACTOR if instrument.mass else FLOW_COFACTOR,
        compensate=False if instrument.compensated else "auto",
        arcsinh=not instrument.transformed,
        linear=[j for j, name in enumerate(feature_names) if name in instrument.not_markers],
    )


def adapted_to(recipe: CytometryRecipe, table: Table, events: Array) -> CytometryRecipe:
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
    adapted = copy.copy(recipe)
    if transformed and recipe.arcsinh_:
        warn(
            "the file's values are already transformed, but the model was fitted on raw ones. "
            "They are used as they are, which is right only if they were compensated and "
            f"transformed by arcsinh with cofactor {recipe.cofactor_:g}. If not, give raw values."
        )
        adapted.arcsinh_, adapted.unmixing_ = False, None
    elif table.instrument and table.instrument.compensated:
        adapted.unmixing_ = None
    elif raw and recipe.compensate is False:
        warn(
            "the model was fitted on compensated values, but this file has no spill matrix to "
            "apply. Its positions are right only if it was compensated before."
        )
    return adapted
