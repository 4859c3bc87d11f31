"""From a downloaded body to the text that a person would read."""
