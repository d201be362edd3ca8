"""A session's files and shared memory, and its table of processes."""
