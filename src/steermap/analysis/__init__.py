"""Jobs that combine fits, indicators and files: the map pipeline, compare, the tests and apply."""
