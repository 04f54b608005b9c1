"""The door for jobwrappers whose workers cannot see the home."""
