"""Models behind an API, which serve as targets and as judges."""
