"""One case, arranged for reading: its input, its answers and its calls, beside earlier ones."""
