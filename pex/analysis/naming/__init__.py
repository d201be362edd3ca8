"""Naming and grouping code in reports."""
