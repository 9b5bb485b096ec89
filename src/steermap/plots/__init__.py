"""Matplotlib figures, and the colours and wording that they share with the report."""
