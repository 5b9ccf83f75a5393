"""Calls targets and checks: samples, confirmation, time-outs and the pool."""
