"""What outlives a request: sealed in what clients carry, or kept in the record store."""
