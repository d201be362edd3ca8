"""Counts a dump's records by type and subtype with adapya-base's reader, and prints the counts as JSON."""

import json
import sys
from collections import Counter
from importlib import import_module

path, framing = sys.argv[1:]
with open(path, "rb") as stream:
    counts = Counter(
        (record[5], record[22] << 8 | record[23] if record[4] & 0x40 else None)
        for record in import_module("adapya.base.recordio").readrec(stream, recform=f"{framing}+")
    )
print(json.dumps([[*kind, count] for kind, count in counts.items()]))
