"""site-info files to a plan of changes, shown or applied."""
