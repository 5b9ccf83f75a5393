"""Blame and coverage: the real application runs, with its requests edited on their way out."""
