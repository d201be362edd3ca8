"""The declarations of the records of a collection."""
