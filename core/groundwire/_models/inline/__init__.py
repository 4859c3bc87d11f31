"""Calls and reasoning that arrive as text, because the model's server has no parser for its markup."""
