"""Building a collection from a session's data: its jobs, and the warnings about them."""
