"""Builds and keeps ordinary data. With a file's name, it writes there what tracemalloc finds each line to hold."""

import gc
import json
import sys

kept = []
TEXT = json.dumps([{"id": 1000 + number, "price": number / 7, "tags": ["a", f"t{number}"]} for number in range(300)])


class Order:
    def __init__(self, record):
        self.key = record["id"], record["price"] * 2
        self.tags = set(record["tags"])


def parse():
    return json.loads(TEXT)


def work():
    kept.append(parse())
    kept.append(list(map(Order, parse())))
    kept.append(bytearray(3_000_000))
    kept.append(TEXT.split(","))


def spike():
    return len(bytes(30_000_000))


def main():
    spike()
    work()


if sys.argv[1:]:
    import tracemalloc

    tracemalloc.start()
    main()
    gc.collect()
    found = [(each.traceback[0], each) for each in tracemalloc.take_snapshot().statistics("lineno")]
    lines = {frame.lineno: [each.count, each.size] for frame, each in found if frame.filename == __file__}
    with open(sys.argv[1], "w") as file:
        json.dump(lines, file)
else:
    main()
