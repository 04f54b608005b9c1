"""What people touch: the command line, and the wiring of the other packages."""
