"""The cache of plans. Using a cached plan imports none of the libraries that make one."""

import hashlib
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

from pex.abi.plan import PLAN_VERSION
from pex.files import atomic_write
from pex.model.errors import PexError
from pex.model.version import VERSION
from pex.symbols.patching.plan import Plan

_CACHE_BYTES = 256 * 2**20


def plan_for(
    path: Path,
    folder: Path | None,
    program: str,
    cache: Path,
    *,
    for_system_calls: bool = False,
    without_stubs: bool = False,
) -> Plan:
    """The key is the file's content: a stripped file and its twin have the same build id."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
        purpose = for_system_calls, without_stubs
        identity = repr((VERSION, PLAN_VERSION, program, str(folder), file.tell(), checksum, purpose))
    entry = cache / hashlib.sha256(identity.encode()).hexdigest()[:32]
    with suppress(OSError, ValueError, TypeError):
        description, _, image = entry.read_bytes().partition(b"\n")
        stamps, image_checksum, fields = json.loads(description)
        plan = Plan(image, **fields)
        if stamps == _stamps(plan) and image_checksum == zlib.crc32(image):
            entry.touch()
            return plan

    if for_system_calls:
        from pex.symbols.patching.syscalls import plan_system_calls

        plan = plan_system_calls(path)
    else:
        from pex.symbols.patching.assembly import make_plan

        plan = make_plan(path, folder, program, without_stubs)
    fields = {name: value for name, value in vars(plan).items() if name != "image"}
    with suppress(OSError, PexError):
        cache.mkdir(mode=0o700, exist_ok=True)
        with atomic_write(entry, replace=True, durable=False) as stream:
            stream.write(json.dumps([_stamps(plan), zlib.crc32(plan.image), fields]).encode() + b"\n" + plan.image)
        _trim(cache)
    return plan


def _stamps(plan: Plan) -> list[int]:
    return [os.stat(path).st_ctime_ns if os.path.exists(path) else 0 for path in plan.debug_files]


def _trim(cache: Path) -> None:
    total = 0
    for entry in sorted(os.scandir(cache), key=lambda entry: -entry.stat().st_mtime):
        total += entry.stat().st_size
        if total > _CACHE_BYTES:
            os.unlink(entry)
