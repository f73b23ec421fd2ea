"""Statistics of a study's runs. Each function takes the runs and returns a table."""
