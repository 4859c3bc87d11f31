"""Fakes, and the contract suites for plugins."""
