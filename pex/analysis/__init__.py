"""Pure functions from a collection to the rows of a report."""
