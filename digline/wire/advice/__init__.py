"""The commands that a reply or a summary offers."""
