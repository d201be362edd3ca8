"""Counting system calls: exactly, through a tracepoint, or as well as an ordinary user can."""
