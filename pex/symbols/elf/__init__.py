"""Reading ELF files: their symbols and functions."""
