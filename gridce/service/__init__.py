"""`gridce serve`: the engine and its doors, wired together."""
