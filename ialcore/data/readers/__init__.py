"""Users' files: finding the table in them, and reading its cells as they were meant."""
