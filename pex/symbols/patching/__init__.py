"""Plans for patching native code, which the runner makes and the agent follows."""
