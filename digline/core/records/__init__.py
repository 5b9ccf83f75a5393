"""What a run is made of: cases, answers, model calls and verdicts."""
