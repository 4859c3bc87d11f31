"""What every call runs on: the event loop, the cache, budgets, pacing and records."""
