"""The calls that join an analysis to its views: `analyze`, `report` and `explore`."""
