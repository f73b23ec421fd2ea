"""Reading, splitting and encoding data."""
