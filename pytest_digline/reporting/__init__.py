"""Stores the results, and reports them through pytest."""
