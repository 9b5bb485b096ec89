"""Engines that visit all pairs."""
