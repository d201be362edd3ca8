"""A report as a table for a terminal."""
