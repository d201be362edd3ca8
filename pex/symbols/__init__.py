"""What an ELF file says of its own code: functions, names, source lines, and how each can be patched."""
