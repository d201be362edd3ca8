"""Bringing the agent into running jobs, and releasing them afterwards."""
