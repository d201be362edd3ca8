"""IBM i's PEX commands: parsing CL source into a checked list of actions, and writing a definition as CL."""
