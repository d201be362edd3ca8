"""Definitions: what a session collects, as a pydantic model, as TOML files and as CL commands."""
