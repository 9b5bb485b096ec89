"""Figures, and the HTML page that shows where a map can be believed."""
