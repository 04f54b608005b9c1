"""A small batch system of our own, which runs jobs on this host."""
