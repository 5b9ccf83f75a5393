"""The built-in checks that need no model."""
