"""All that knows one runtime, in C and in Python: one folder for each."""
