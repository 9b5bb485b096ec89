"""Matplotlib figures, and the colours and wording that the page shares."""
