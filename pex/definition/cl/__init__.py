"""IBM i's PEX commands: a source member becomes a checked program of actions, and a definition becomes a command."""
