"""Reports on the events of a trace."""
