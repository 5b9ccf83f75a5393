"""What does not count in a request, and which of a model's settings are case data."""
