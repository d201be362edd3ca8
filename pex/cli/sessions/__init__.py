"""The commands that collect: they start, control and stop sessions."""
