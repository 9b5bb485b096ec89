"""Maps that come from eigenvectors."""
