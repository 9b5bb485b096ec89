"""Checks that turn what a caller passes into a matrix, labels and valid parameters."""
