"""Distances and nearest neighbours, under any metric."""
