"""Working out the heap's figures from a trace's events."""
