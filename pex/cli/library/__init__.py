"""The commands that manage definitions and what else the library holds."""
