"""A collection as relational tables, for SQL and for the exports that hold tables."""
