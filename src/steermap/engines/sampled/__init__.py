"""Engines that estimate repulsion from a sample of pairs."""
