"""The commands that read collections, and `pex index`, which prepares source for them."""
