"""The functions that node types list. Each yields its wishes for a host, and changes nothing."""
