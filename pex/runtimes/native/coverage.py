"""The session's note of each native object that it has planned hooks for, and of what had to be skipped."""

import json
import os
from contextlib import suppress
from pathlib import Path

from pex.model.native import NativeObject, SkippedFunction
from pex.symbols.patching.plan import Plan


def note_coverage(session_memory: Path, program: str, path: str, plan: Plan) -> None:
    descriptor = os.open(session_memory / "objects.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    with open(descriptor, "w") as file:
        file.write("\n" + json.dumps([[program, path, plan.build_id, plan.patched], plan.skipped]))


def read_coverage(session_memory: Path) -> tuple[list[NativeObject], list[SkippedFunction]]:
    file = session_memory / "objects.jsonl"
    found = {}
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(json.JSONDecodeError):  # Its writer was killed, or ran out of room.
            fields, skipped = json.loads(line)
            found[NativeObject(*fields)] = skipped
    return list(found), [SkippedFunction(index, *row) for index, rows in enumerate(found.values()) for row in rows]
