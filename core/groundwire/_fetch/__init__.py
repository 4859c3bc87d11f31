"""From a URL to a page."""
