"""Words, passages and pages of plain text, in any language."""
