"""A client for any model, on one neutral history."""
