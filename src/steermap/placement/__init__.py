"""New rows on a fitted map: their positions, their novelty, and the groups that they form."""
