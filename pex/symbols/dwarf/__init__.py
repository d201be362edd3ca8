"""Reading DWARF: source files, lines and inlined functions."""
