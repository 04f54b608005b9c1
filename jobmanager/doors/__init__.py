"""Doors: each translates one protocol to calls on the engine's desk."""
