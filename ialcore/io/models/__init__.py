"""Model files. See docs/formats.md."""
