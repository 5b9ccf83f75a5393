"""Reads what a page, a table or an export needs from a store."""
