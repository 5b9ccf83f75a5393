"""Decides whether a case, and a suite, got worse than its baseline."""
