"""The two HTTP clients: one for addresses that the operator chose, one for those that a model chose."""
