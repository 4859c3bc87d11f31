"""Requests that pass through to a model of their own protocol."""
