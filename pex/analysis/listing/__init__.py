"""The rows of a report, and sorting, trimming and folding them."""
