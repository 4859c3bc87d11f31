"""Train and score the HTML reader."""
