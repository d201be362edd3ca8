"""What an ELF file says of its own code: functions, names, statements and their text, and how to patch them."""
