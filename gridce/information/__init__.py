"""The wiring of `gridce info`: from the batch system, the CE and the host to a publication."""
