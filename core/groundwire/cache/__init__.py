"""Caching, shared calls and pacing, built on a cache backend's three operations."""
