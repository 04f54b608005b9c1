"""The command line: a module per command group, imported only when it is used."""
