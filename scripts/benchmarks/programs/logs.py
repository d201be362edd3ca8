"""A workload of file I/O, re and json: web server logs become JSON lines, which are read back and summed up.

It writes its files in the current folder.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

HOSTS = 2
REQUESTS = 250
ENTRY = re.compile(r'(?P<user>\w+) \[(?P<time>[^]]+)] "(?P<method>\w+) (?P<path>\S+)" (?P<status>\d+) (?P<size>\d+)')


def write_log(path: Path, chance: random.Random) -> None:
    with path.open("w") as log:
        for second in range(REQUESTS):
            user, time = f"user{chance.randrange(500)}", f"2024-03-01T10:{second // 60:02d}:{second % 60:02d}"
            request = f"{chance.choice(['GET', 'PUT'])} /{chance.choice(['cart', 'item'])}/{chance.randrange(9999)}"
            log.write(f'{user} [{time}] "{request}" {chance.choice([200, 200, 404, 500])} {chance.randrange(50_000)}\n')


def route_of(path: str) -> str:
    return re.sub(r"/\d+", "/{id}", path)


def parse(line: str) -> dict[str, Any]:
    entry = ENTRY.match(line)
    if not entry:
        raise ValueError(f"Not a log entry: {line!r}")
    numbers = {"status": int(entry["status"]), "size": int(entry["size"])}
    return {**entry.groupdict(), **numbers, "route": route_of(entry["path"])}


def convert(log: Path) -> Path:
    converted = log.with_suffix(".jsonl")
    with log.open() as lines, converted.open("w") as output:
        for line in lines:
            output.write(json.dumps(parse(line)) + "\n")
    return converted


def summarise(logs: list[Path]) -> None:
    routes: defaultdict[str, dict[str, int]] = defaultdict(lambda: {"requests": 0, "errors": 0, "bytes": 0})
    for log in logs:
        converted = convert(log)
        with converted.open() as lines:
            for line in lines:
                request = json.loads(line)
                totals = routes[f"{request['method']} {request['route']}"]
                totals["requests"] += 1
                totals["errors"] += request["status"] >= 500
                totals["bytes"] += request["size"]
        converted.unlink()
    with Path("routes.json").open("w") as output:
        json.dump(routes, output, indent=2, sort_keys=True)


def prepare() -> Callable[[], None]:
    chance = random.Random(0)
    logs = [Path(f"host{number}.log") for number in range(HOSTS)]
    for log in logs:
        write_log(log, chance)
    return lambda: summarise(logs)
