"""Makes cases of production logs."""
