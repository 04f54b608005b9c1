"""A cluster snapshot, published as GLUE."""
