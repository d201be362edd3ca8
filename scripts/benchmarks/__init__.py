"""Measures pex against its peers and its targets. `scripts/benchmark` runs it."""
