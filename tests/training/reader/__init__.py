"""Train the HTML reader."""
