"""The flat, tree and callers reports."""
