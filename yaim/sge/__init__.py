"""Creating or adopting a Grid Engine cell."""
