"""Three functions hold memory in blocks of very different sizes. Prints the bytes that each holds."""

import json
import sys


def small() -> list[bytes]:
    return [bytes(100) for _ in range(1_700_000)]


def medium() -> list[bytes]:
    return [bytes(20_000) for _ in range(6_000)]


def large() -> list[bytes]:
    return [bytes(2_500_000) for _ in range(24)]


held = {make.__name__: make() for make in (small, medium, large)}
print(json.dumps({name: sys.getsizeof(each) + len(each) * sys.getsizeof(each[0]) for name, each in held.items()}))
