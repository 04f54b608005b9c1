"""A throw-away grid to try the CE with: a CA, a VO, a token issuer and one user."""
