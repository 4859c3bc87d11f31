"""Where every interface hands over a model's call."""
