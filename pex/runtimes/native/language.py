"""What reports know of native code: its names, its languages' libraries, and what its hooks miss."""

import re
from collections.abc import Iterator, Sequence

from pex.model.symbol import Symbol, SymbolKind
from pex.model.words import first_distinct
from pex.runtimes.language import AllocatorName, FutexUse, Language
from pex.runtimes.native import names

_RUNTIME_LIBRARY = re.compile(r"ld-linux|lib(c|pthread|rt|dl|stdc\+\+|c\+\+|gfortran|cob|sqlite3)[.-]")
_LOCK_WRAPPER = re.compile(
    r"__gthread|(std|__gnu_cxx|core|alloc|boost|absl|parking_lot(_core)?|lock_api|crossbeam_(channel|utils))::"
)
_FUTEX_USES: dict[FutexUse, re.Pattern[str]] = {
    "idle": re.compile(r"::Condvar::|::mpmc::|^crossbeam_channel::|^std::thread::.*park|^std::__(atomic_futex|future)"),
    "parked": re.compile(r"^parking_lot::raw_(mutex|rwlock)::"),
    "lock": re.compile(r"^std::sys.*::(Mutex|RwLock|Once)::"),
}
_ALLOCATOR = re.compile(
    r"(?:(?:[mc]|re|pn?)alloc(?:array)?|memalign|(?:str|mem)n?dup|^operator new(?:\[\])?|^__r(?:ust|dl|g)_alloc)"
    r"(?:[02]|_(?:n|num|usable|internal|impl|aligned|array|large|small|block|zero(?:ed)?|extended|or_[a-z]+))*$",
    re.IGNORECASE,
)
_AFTER_A_WORD = re.compile(r"[a-z]{4}_(?:(?:[mc]|re)alloc|memalign|strn?dup)$")
"""Such a name may say what a function does with the memory, as `leak_realloc`, or how it gets it, as `safe_malloc`."""
_MAYBE_ALLOCATOR = re.compile(r"alloc(?:ate)?(?:_(?:zeroed|aligned|bytes|mem(?:ory)?))?$", re.IGNORECASE)
_CLONE = re.compile(r" ?[\[(]?(?:clone )?\.\w.*")
_MOST_NAMED = 5


class NativeLanguage(Language):
    kinds = (SymbolKind.NATIVE,)
    loaders = ("dlopen",)
    has_signatures = True
    version_marks = (r"(?<=\.so)[.\d]+$", r"-[0-9a-f]{8,}(?=\.|$)")
    build_marks = (
        r" ?\[clone [^\]]*\]",
        r" \(\.[\w.]+\)$",
        r"(?:\.(?:isra|constprop|part|cold|lto_priv|llvm|__uniq)(?:\.\d+)?)+$",
        r"::h[0-9a-f]{16}$",
        r"(?<=0x)[0-9a-f]{8,}",
    )
    has_allocation_wrappers = True
    start_ns = 25_000_000

    def short_name(self, procedure: str) -> str:
        return names.short_name(procedure)

    def other_names(self, symbol: Symbol) -> Sequence[str]:
        return names.other_names(symbol)

    def dotted_names(self, symbol: Symbol) -> Sequence[str]:
        return [symbol.program, *super().dotted_names(symbol)]

    def class_of(self, procedure: str) -> str:
        return names.scope_of(procedure)

    def module_of_class(self, symbol: Symbol) -> None:
        """Its methods may lie in a header and in several source files."""

    def is_unnamed(self, procedure: str) -> bool:
        return names.is_unnamed(procedure)

    def has_location(self, procedure: str, module: str | None, file: str | None) -> bool:
        return bool(file) or not self.is_unnamed(procedure)

    def allocator_name(self, symbol: Symbol) -> AllocatorName:
        name = _CLONE.sub("", names.path_of(symbol.procedure)).rpartition("::")[2]
        if _ALLOCATOR.search(name):
            return AllocatorName.POSSIBLE if _AFTER_A_WORD.search(name) else AllocatorName.CERTAIN
        return AllocatorName.POSSIBLE if _MAYBE_ALLOCATOR.search(name) else AllocatorName.NO

    def is_runtime_library(self, program: str) -> bool:
        return bool(_RUNTIME_LIBRARY.match(program))

    def is_lock_wrapper(self, symbol: Symbol) -> bool:
        return bool(_LOCK_WRAPPER.match(names.path_of(symbol.procedure)))

    def futex_use(self, symbol: Symbol) -> FutexUse | None:
        path = names.path_of(symbol.procedure)
        return next((use for use, pattern in _FUTEX_USES.items() if pattern.search(path)), None)

    def unchecked(self, counted: Sequence[Symbol], skipped: Sequence[Symbol]) -> Iterator[str]:
        if stripped := names.stripped_programs([*counted, *skipped]):
            programs = first_distinct(stripped, _MOST_NAMED)
            yield f"Functions with no symbol could not be checked by name, in {programs}. Their imports were."
        if any(symbol.kind is SymbolKind.NATIVE for symbol in counted):
            yield (
                "Native hooks do not see inlined functions, imports called through pointers, direct system calls, or "
                "the calls made by code with no hooks: a system library, or a system program that a job execs."
            )


NATIVE = NativeLanguage()
