"""x86-64: registers, instructions, stubs and system call numbers."""
