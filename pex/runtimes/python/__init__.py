"""CPython: hooks in the job, and reading its frames from outside."""
