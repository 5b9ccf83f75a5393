"""Runs, baselines and what else lives in `.digline/`."""
