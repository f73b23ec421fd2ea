"""The SQLite store of a study. See docs/formats.md."""
