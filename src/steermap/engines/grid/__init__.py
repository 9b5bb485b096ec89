"""Engines that take repulsion from a grid or a tree."""
