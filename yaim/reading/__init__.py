"""A site's files, read into plain values."""
