"""Score the HTML reader."""
