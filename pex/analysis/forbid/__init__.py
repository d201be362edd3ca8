"""The gate of --forbid."""
