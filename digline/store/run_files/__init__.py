"""A run's file: writing, reading and locking it."""
