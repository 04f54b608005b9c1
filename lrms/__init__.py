"""Back ends: one folder per batch system (local resource management system)."""
