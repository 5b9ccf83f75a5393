"""Runs, arranged for reading: comparisons, rankings, histories and their charts."""
