"""Finds suites, and turns their cases into pytest items."""
