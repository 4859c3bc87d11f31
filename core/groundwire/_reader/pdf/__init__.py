"""Read a PDF by its layout."""
