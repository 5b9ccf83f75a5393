"""The stored form of runs, baselines and answers."""
