"""Rows as text and data."""
