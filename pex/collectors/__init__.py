"""The collectors: one folder for each kind of data that a session can gather."""
