"""Jobs that combine fits, indicators and files."""
