"""What the bounded caches agree on."""

SMALL_BYTES = 256
"""Leases, pacing and rests fit in this. They are evicted last, as losing one costs more than a request."""

LARGEST_SHARE = 8
"""A value bigger than this fraction of the cache is not kept: it would push out too much."""
