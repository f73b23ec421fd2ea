"""Plain layered networks, and their solvers."""
