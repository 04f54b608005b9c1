"""Batch records joined with gridinfo records: kept, reported and published."""
