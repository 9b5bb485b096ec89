"""Programs whose tables mix measurements with bookkeeping, known by their column names."""

import re

_CELLPROFILER_COUNTERS = {"ImageNumber", "ObjectNumber"}
_CELLPROFILER_BOOKKEEPING = re.compile(
    r"(Image|Object|Table)Number|Object_Number|(^|_)(Parent|Metadata|Location|Group|ExecutionTime"
    r"|ModuleError)_|_(Center|BoundingBoxM(in|ax)imum)_[XYZ]$"
)
# Each is followed by a sample's name. The first that a table has is the most processed.
_MAXQUANT_QUANTITIES = ("LFQ intensity ", "Reporter intensity corrected ", "Intensity ", "iBAQ ")


def bookkeeping_columns(names: list[str]) -> set[str]:
    if _CELLPROFILER_COUNTERS.intersection(names):
        return set(filter(_CELLPROFILER_BOOKKEEPING.search, names))
    for quantity in _MAXQUANT_QUANTITIES if "Protein IDs" in names else ():
        if measured := {name for name in names if name.startswith(quantity)}:
            return set(names) - measured
    return set()
