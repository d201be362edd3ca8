"""What the runner does for a job with ptrace: patching it while its threads stand still, and visiting its sleepers."""

import ctypes
from contextlib import suppress

from pex.abi.requests import Patch, PatchAnswer, RequestKind, RunnerRequest
from pex.process.attach.freeze import visit_sleepers, write_patches
from pex.process.attach.memory import Memory
from pex.process.attach.target import CannotEnter, NotNow
from pex.process.attach.tracer_task import on_thread

_MOST_PATCHES = 4_000_000


def help_with_threads(pid: int, request: RunnerRequest) -> None:
    with suppress(ProcessLookupError, FileNotFoundError), Memory(pid) as memory:
        if request.kind == RequestKind.WANT_VISITS:
            with suppress(CannotEnter, NotNow):
                on_thread(lambda: visit_sleepers(memory, request.address))
        elif request.kind == RequestKind.WANT_PATCHES:
            _patch(memory, request)


def _patch(memory: Memory, request: RunnerRequest) -> None:
    answer = PatchAnswer.PATCHES_REFUSED
    with suppress(CannotEnter, NotNow):
        patches = memory.read(request.address, ctypes.sizeof(Patch) * min(request.number, _MOST_PATCHES))
        on_thread(lambda: write_patches(memory, patches))
        if request.number <= _MOST_PATCHES:
            answer = PatchAnswer.PATCHES_WRITTEN
    memory.write(request.answer, answer.to_bytes(4, "little"))
