"""Commands that measure groundwire, and change nothing that it ships."""
