"""Coping with a caller that has closed standard input, output or error."""

import os
import sys


def hold_closed_streams() -> None:
    """Keeps pex's own files off the descriptors 0 to 2. A command still finds them closed."""
    while (spare := os.open(os.devnull, os.O_RDWR | os.O_CLOEXEC)) <= 2:
        pass
    os.close(spare)
    sys.stderr = sys.stderr or os.fdopen(2, "w", closefd=False)
