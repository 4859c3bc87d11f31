"""The same questions for several models over the same evidence, and the reports on that."""
