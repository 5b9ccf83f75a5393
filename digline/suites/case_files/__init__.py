"""Reads cases from CSV, Excel, JSON and YAML files."""
