"""The engine, which owns every job's state."""
