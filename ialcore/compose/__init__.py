"""Models that are made of other estimators."""
