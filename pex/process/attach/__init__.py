"""Loading the agent into a process that is already running."""
