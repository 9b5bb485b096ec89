"""Engines compute the gradient of a coupling; optimisers follow it."""
