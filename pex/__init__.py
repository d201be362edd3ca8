"""A performance explorer for Linux."""
