"""Feature orderings: scores, and searches over them."""
