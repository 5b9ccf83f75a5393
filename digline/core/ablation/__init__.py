"""Finds which edits to a request matter, by trying the application with and without them."""
