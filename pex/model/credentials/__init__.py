"""Finding passwords, tokens and keys in command lines, and masking them."""
