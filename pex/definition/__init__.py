"""Definitions: what to collect, as TOML files and as a checked model."""
