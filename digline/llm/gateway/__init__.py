"""Serves the model APIs to other processes, and ties their calls to samples."""
