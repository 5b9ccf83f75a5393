"""Which requests are equal, and what in them is never stored."""
