"""What the admin commands do. They work on the home itself, so they need no running service."""
