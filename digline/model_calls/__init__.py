"""Sees the requests that a target or a check sends to a model's API, and replays them."""
