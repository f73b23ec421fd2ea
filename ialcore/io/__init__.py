"""Table readers, named data sets and model files."""
