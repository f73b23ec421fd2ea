"""Users' files, from bytes to cells."""
