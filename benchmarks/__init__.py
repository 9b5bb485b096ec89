"""Benchmarks and reproductions. docs/benchmarks.md says how to run them and what they found."""
