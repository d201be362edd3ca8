"""A collection's tables in SQLite, and queries on them."""
