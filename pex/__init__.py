"""A performance explorer for Linux."""

__version__ = "0.1.0"
