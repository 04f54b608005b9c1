"""The accounting store: runs, grid records, and how far each log has been read."""
