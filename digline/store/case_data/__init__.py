"""The stored files that hold case data, or tell who saw it."""
