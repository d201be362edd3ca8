"""Native code as a runtime: finding the files that were mapped, and answering jobs that want hooks."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from pex.abi.requests import RequestKind, RunnerRequest
from pex.abi.store import CodeEntry, JobEntry
from pex.runtimes.runtime import MappedFile, Requester, Runtime

_SYSTEM_FOLDER = r"(/usr(/local)?)?/lib(32|64|x32)?/"
_LANGUAGE_LIBRARY = (
    r"\[vdso]|ld-|lib(c|m|dl|rt|pthread|stdc\+\+|c\+\+(abi)?|gcc_s|gfortran|quadmath|gomp|omp|cob|ffi|std)[.-]"
)


class Native(Runtime):
    requests = frozenset(
        {
            RequestKind.WANT_PLAN,
            RequestKind.WANT_PLAN_WITHOUT_STUBS,
            RequestKind.WANT_SYSCALL_POINTS,
            RequestKind.WANT_PATCHES,
            RequestKind.WANT_VISITS,
        }
    )

    def describe(self, entry: CodeEntry, texts: list[str], job: JobEntry, holder: int) -> MappedFile:
        path = texts[0].removesuffix(" (deleted)")
        for copy in (Path(f"/proc/{holder}/fd/{entry.descriptor}"), Path(path)):
            with suppress(OSError):
                file = copy.stat()
                identity = file.st_ino, file.st_size, file.st_mtime_ns
                if stat.S_ISREG(file.st_mode) and identity == (entry.inode, entry.file_size, entry.modified_ns):
                    is_trusted = path.startswith("/") and job.uid == os.getuid()
                    return MappedFile(path, copy, Path(path).parent if is_trusted else None)
        return MappedFile(path)

    def is_system_image(self, path: str) -> bool:
        """A compiled language's own library, or one that the system's packages or conda installed."""
        folder, name = os.path.split(path)
        is_installed = re.match(_SYSTEM_FOLDER, path) or os.path.isdir(f"{folder}/../conda-meta")
        return bool((is_installed and re.search(r"\.so($|\.)", name)) or re.match(_LANGUAGE_LIBRARY, name))

    def answer(self, site: Requester, request: RunnerRequest) -> None:
        from pex.runtimes.native.requests import answer  # Describing frames need not wait for the planner's imports.

        answer(site, request)
