"""Exact call statistics, read from the data areas that the agent fills."""
