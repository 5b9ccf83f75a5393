"""Refusals, and the small functions that every layer uses."""
