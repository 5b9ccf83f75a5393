"""Sees the requests that a target or a check sends to a model, and replays them."""
