"""What reports know of Python: its names, its import system, and what its hooks miss."""

import inspect
import re
import tokenize
from collections.abc import Iterator, Sequence

from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.language import Language, Origin

_SCHEDULERS = {"asyncio", "uvloop", "trio", "anyio", "gevent", "eventlet"}
_FRAMEWORKS = {
    *("aiohttp", "asgiref", "django", "fastapi", "flask", "quart", "sanic", "starlette", "tornado", "werkzeug"),
    *("click", "greenlet", "gunicorn", "hypercorn", "outcome", "uvicorn"),
}
_STANDARD_LIBRARY = re.compile(r"^<frozen |/lib(64)?/python3[\d.]*t?/")
_ENTRY_SCRIPT = re.compile(r"/bin/[^/.]+$")
_READS_QUEUE = re.compile(r"\.get(?:\(\s*(?:\)|True\b|block\s*=|timeout\s*=)|\s*,)")
"""A dict's `get` has a key. The last form is that of `iter(jobs.get, None)`."""
_TAKES_LOCK = re.compile(r"^\s*with\b|acquire|__enter__|enter_context", re.MULTILINE)

VERSIONS = [(3, minor) for minor in range(11, 16)]
"""Those that `offsets.h` has."""

_LOCK_WRAPPERS = (
    *("threading", "queue", "contextlib", "logging", "concurrent.futures._base"),
    *("multiprocessing.synchronize", "multiprocessing.queues", "gevent._threading"),
)


class PythonLanguage(Language):
    title = "Python"
    kinds = (SymbolKind.PYTHON, SymbolKind.BUILTIN)
    engine = "CPython"
    supported = "CPython {}.{} to {}.{}".format(*VERSIONS[0], *VERSIONS[-1])
    command, suffix = "python", ".py"
    module_bodies = ("<module>",)
    engine_lock, own_lock = "GIL", "python lock"
    main_modules = ("__main__",)
    version_marks = (r"\.(?:cpython-[\w-]+|abi3)(?=\.so)", r"(?<=python)[\d.]*\d")
    idle_paths = (
        ("concurrent.futures.thread._worker",),
        ("_queue.SimpleQueue.get",),
        ("multiprocessing.queues.Queue.get", "multiprocessing.synchronize.SemLock.__enter__"),
        ("multiprocessing.queues.SimpleQueue.get", "multiprocessing.synchronize.SemLock.__enter__"),
        ("queue.Queue.get", "threading.Condition.wait"),
        ("socket.socket.accept",),
        ("socketserver.BaseServer.serve_forever", "selectors._PollLikeSelector.select"),
        ("gunicorn.workers.sync.SyncWorker.wait",),
        ("multiprocessing.resource_tracker.main",),
        ("uvicorn.lifespan.on.LifespanOn.receive", "asyncio.queues.Queue.get"),
    )
    callback_runners = ("asyncio.events.Handle._run",)
    start_ns = 150_000_000
    uncounted_time = "in Python's start-up and exit, when no Python function runs"
    is_interpreted = True
    speed_doubt = (
        "The machine was faster in the new run, and the gate fails only if the time is Python's own. If it is in C "
        "functions, such as zlib's, which gain less, give those their own rows with `builtins = true`."
    )

    def abridged(self, name: str) -> str:
        return name.replace(".<locals>", "")

    def dotted_names(self, symbol: Symbol) -> Sequence[str]:
        """People know posix.system as os.system, and _pickle as pickle."""
        known_as = "os" if symbol.module == "posix" else symbol.module.lstrip("_")
        aliases = [f"{known_as}.{symbol.procedure}"] if symbol.kind is SymbolKind.BUILTIN else []
        return [*super().dotted_names(symbol), *aliases]

    def class_of(self, procedure: str) -> str:
        scopes = procedure.split(".")[:-1]
        while scopes and scopes[-1].startswith("<"):
            del scopes[-2 if scopes[-1] == "<locals>" else -1 :]
        return ".".join(scopes)

    def is_anonymous(self, procedure: str) -> bool:
        return procedure.endswith(("<lambda>", "<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>"))

    def is_script(self, module: str) -> bool:
        return module.startswith("__")

    def path_lengths(self, file: str, module: str) -> range | None:
        """From the top package down to the file's name, or to its folder if any package may have such a file."""
        if file.startswith("<frozen "):
            return range(0)
        if not file.endswith(".py"):
            return None
        name = file.rpartition("/")[2]
        fewest = 2 if name in ("__init__.py", "__main__.py") else 1
        most = module.count(".") + (2 if name == "__init__.py" else 1)
        return range(max(most, fewest), fewest - 1, -1)

    def origin(self, symbol: Symbol) -> Origin:
        file = symbol.file or ""
        if symbol.program in _SCHEDULERS:
            return Origin.SCHEDULER
        if "/site-packages/" in file or "/dist-packages/" in file:
            return Origin.PLATFORM if symbol.program in _FRAMEWORKS else Origin.PACKAGE
        if file == "<string>" and symbol.module not in self.main_modules:
            return Origin.PLATFORM  # Generated, as a named tuple's or a dataclass's methods are.
        is_platform = not file or symbol.program in _FRAMEWORKS or _STANDARD_LIBRARY.search(file)
        return Origin.PLATFORM if is_platform else Origin.PROGRAM

    def waits_for_worker(self, symbol: Symbol) -> bool:
        return symbol.module in ("concurrent.futures._base", "asgiref.current_thread_executor")

    def first_definition(self, lines: list[str]) -> str:
        try:
            return "".join(inspect.getblock(lines))
        except (SyntaxError, tokenize.TokenError):
            return ""

    def only_reads_queue(self, source: str) -> bool:
        return bool(_READS_QUEUE.search(source)) and not _TAKES_LOCK.search(source)

    def polls_for_child(self, symbol: Symbol) -> bool:
        return (symbol.module, symbol.procedure) == ("subprocess", "Popen._wait")

    def hides_tasks(self, symbol: Symbol) -> bool:
        return symbol.module in ("gevent.hub", "eventlet.hubs.hub", "trio._core._run") and symbol.procedure.endswith(
            "run"
        )

    def is_importer(self, module: str) -> bool:
        return module.startswith(("importlib._bootstrap", "_frozen_importlib")) or module == "zipimport"

    def is_launcher(self, module: str) -> bool:
        return module == "runpy"

    def is_entry_script(self, symbol: Symbol) -> bool:
        return symbol.procedure in self.module_bodies and bool(_ENTRY_SCRIPT.search(symbol.file or ""))

    def is_lock_wrapper(self, symbol: Symbol) -> bool:
        return symbol.module in _LOCK_WRAPPERS

    def unchecked(self, counted: Sequence[Symbol], skipped: Sequence[Symbol]) -> Iterator[str]:
        kinds = {symbol.kind for symbol in counted}
        if SymbolKind.PYTHON in kinds and SymbolKind.BUILTIN not in kinds:
            yield (
                "Python's C functions, such as eval and os.system, were not counted, so they were not checked. "
                "Collect with builtins = true."
            )


PYTHON = PythonLanguage()
