"""Statistical tests and intervals. They know scores, and nothing of cases."""
