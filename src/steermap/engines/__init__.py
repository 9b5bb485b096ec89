"""Engines compute the loss and gradient of a coupling. The registry chooses among them."""
