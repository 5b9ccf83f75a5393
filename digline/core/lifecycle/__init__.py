"""The rules for resuming, joining, promoting, reviewing and projecting a run."""
