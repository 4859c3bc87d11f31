"""The hosted-search loop that both fronts share."""
