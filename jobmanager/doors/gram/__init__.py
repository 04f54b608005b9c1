"""The door for Globus clients: a gatekeeper, job contacts and callbacks."""
