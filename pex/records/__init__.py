"""A collection as a file of SMF records."""
