"""Checking an answer against what its model was shown."""
