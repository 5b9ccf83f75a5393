"""Ways to call an application or a model."""
