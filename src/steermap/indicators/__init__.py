"""Scores of a map from any tool, and of its labels. Nothing here fits a model."""
