"""Incremental Attribute Learning: fitting a model, and adding columns to it."""
