"""Long trials that CI has no time for: scripts/faults, scripts/fuzz and scripts/growth."""
