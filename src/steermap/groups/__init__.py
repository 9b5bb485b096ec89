"""Groups of rows: the islands of a map, whether two groups are distinct, and how they differ."""
