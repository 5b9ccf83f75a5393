"""Calls the cases as their items run."""
