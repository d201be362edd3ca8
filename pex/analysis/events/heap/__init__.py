"""The heap summary of a trace."""
