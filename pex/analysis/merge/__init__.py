"""Adding collections up."""
