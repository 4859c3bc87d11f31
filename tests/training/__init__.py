"""Commands that fit the weights which groundwire ships."""
