"""Collecting a trace: the pool in which jobs leave their events, and making a collection's trace from it."""
