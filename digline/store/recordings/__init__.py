"""Recordings: on this machine, at a URL, and those that promotions name."""
