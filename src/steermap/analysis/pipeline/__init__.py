"""The map pipeline: read a table, fit a map, score it, run the control fits and write the results.

Pictures are drawn by the caller, which follows the progress through `Hooks`.
"""
