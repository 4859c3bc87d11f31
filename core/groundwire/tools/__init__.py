"""The two tools as a model sees them."""
