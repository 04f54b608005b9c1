"""Take a job and see it through."""
