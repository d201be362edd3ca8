"""What the user asks of a report, and resolving it against a collection."""
