"""The commands that read SMF dumps."""
