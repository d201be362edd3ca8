"""Sessions: starting and steering jobs, and turning what they wrote into a collection."""
