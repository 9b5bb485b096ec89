"""New rows on a fitted map: their positions and their novelty."""
