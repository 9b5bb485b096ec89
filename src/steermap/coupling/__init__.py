"""Graph coupling: a random graph on the data, one on the map, and the divergence between them."""

from steermap.coupling.posterior import (
    draw_graph,
    edge_probabilities,
    log_likelihood,
    split_components,
)

__all__ = ["draw_graph", "edge_probabilities", "log_likelihood", "split_components"]
