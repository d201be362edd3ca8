"""Processes as the kernel shows them: /proc, their names and their ends. Nothing here knows a session."""
