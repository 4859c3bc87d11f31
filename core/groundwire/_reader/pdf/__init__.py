"""Read a PDF in a process of its own: words, then columns, tables and prose, then headings."""
