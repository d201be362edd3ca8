"""The flat, tree and callers reports on any stack table, and what is particular to those on counted calls."""
