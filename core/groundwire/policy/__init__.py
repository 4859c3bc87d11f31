"""What a caller may reach and spend."""
