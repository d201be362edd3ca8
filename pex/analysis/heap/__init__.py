"""The reports on the heap."""
