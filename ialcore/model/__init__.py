"""A trained model as an immutable value: blocks, versions and their history."""
