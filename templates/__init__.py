"""Every Jinja template, and the quoting of each target language."""
