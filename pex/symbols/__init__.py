"""What an ELF file says of its own code: its functions, their names, and their lines."""
