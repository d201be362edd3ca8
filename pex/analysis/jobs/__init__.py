"""The reports on jobs and threads, and the balance of their CPU time."""
