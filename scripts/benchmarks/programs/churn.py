"""Makes and frees at least as many blocks as its argument says, by parsing JSON."""

import json
import sys

STRINGS = 1000
DOCUMENT = json.dumps([f"name {number}" for number in range(STRINGS)])


def parse() -> int:
    return len(json.loads(DOCUMENT))


for _ in range(int(sys.argv[1]) // STRINGS):
    parse()
