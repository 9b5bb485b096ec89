"""A schedule takes a coupling from its start to its map, through an engine and an optimiser."""
