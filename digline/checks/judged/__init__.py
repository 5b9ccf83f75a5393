"""The built-in checks that ask a model."""
