"""Name patterns, as definitions and report options use them. The agent's `glob.c` follows the same rules."""

from fnmatch import fnmatchcase

ANY = "*"
_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


def matches(pattern: str, name: str) -> bool:
    """Whether the whole name fits: `*` is any run of characters, `?` is one, and ASCII letters match in either case."""
    return fnmatchcase(name.translate(_LOWER), pattern.translate(_LOWER).replace("[", "[[]"))
