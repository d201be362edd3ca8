"""Building a collection from all that a session has gathered."""
