"""Word, Excel and PowerPoint files. Their readers are isolated, and need the `office` extra."""
