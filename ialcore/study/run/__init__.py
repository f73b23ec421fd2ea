"""Finding the runs that a store lacks, and running them."""
