"""The C library that records from inside the runner, and Python's side of it."""
