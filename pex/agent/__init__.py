"""The C library that runs inside a job. This package holds no Python."""
