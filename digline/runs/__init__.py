"""The life of a run: opened, filled, finished and promoted."""
