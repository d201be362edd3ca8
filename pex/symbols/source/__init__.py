"""Source indexing: the procedures, statements and text of a profile's addresses, and map files."""
