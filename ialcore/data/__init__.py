"""From the caller's table to tiles: the schema, targets and folds."""
