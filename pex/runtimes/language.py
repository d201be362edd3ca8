"""The interface through which reports use a runtime. Like its implementations, it needs nothing but the model."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Literal

from pex.model.symbol import Symbol, SymbolKind

FutexUse = Literal["lock", "parked", "idle"]
"""A lock's own word, the word of a thread that is parked for some lock, or a condition or the like."""


class Origin(IntEnum):
    """Whose code a procedure is, from the nearest to the user on."""

    PROGRAM = 0
    PACKAGE = 1
    """An installed package, which may be the program itself."""
    PLATFORM = 2
    """The language's own library, a server or a web framework."""
    SCHEDULER = 3
    """An event loop."""


class AllocatorName(IntEnum):
    """Whether a function's name says that it allocates for its caller."""

    NO = 0
    POSSIBLE = 1
    CERTAIN = 2


class Language:
    """What a runtime's names and figures mean. These defaults serve the code of no runtime, such as the kernel."""

    title = ""
    """A managed runtime's name in messages. In lower case, it is part of the names of its engine's files."""
    kinds: tuple[SymbolKind, ...] = ()
    """The kinds of its symbols. The first is that of the functions that are written in it."""
    engine = ""
    """How the `runtime` of its jobs begins. It is empty unless the runtime is a managed one."""
    supported = ""
    """The engines whose calls pex counts, as messages name them."""
    command, suffix = "", ""
    """For help and advice: the usual command that runs a program's file, and how that file's name ends."""

    # Names

    module_bodies: tuple[str, ...] = ()
    """The names of a procedure that is a module's own code."""
    main_modules: tuple[str, ...] = ()
    """The names that any program's main module may have."""
    loaders: tuple[str, ...] = ()
    """The names of a procedure that stands for the loading of its module."""
    engine_lock, own_lock = "", ""
    """In a trace, the sort of the one lock that its engine runs under, and that of the locks that its programs make."""
    has_signatures = False
    """Whether `short_name` drops parts that may be all that tells two procedures apart."""
    version_marks: tuple[str, ...] = ()
    """Regular expressions for the parts of a program's name that change with its version."""
    build_marks: tuple[str, ...] = ()
    """Regular expressions for the parts of a procedure's name that change from build to build."""

    def short_name(self, procedure: str) -> str:
        """The name in a table."""
        return procedure

    def abridged(self, name: str) -> str:
        """A name of any language, without the parts of this one's that say least. It is for when room is short."""
        return name

    def other_names(self, symbol: Symbol) -> Sequence[str]:
        """The further names by which any pattern may select a procedure."""
        return [symbol.procedure.rpartition(".")[2]]

    def dotted_names(self, symbol: Symbol) -> Sequence[str]:
        """The names by which a pattern with a dot may select it too."""
        return [symbol.module, f"{symbol.module}.{symbol.procedure}"]

    def class_of(self, procedure: str) -> str:
        """Empty if there is none. A function that is defined within a method belongs to that method's class."""
        return procedure.rpartition(".")[0]

    def module_of_class(self, symbol: Symbol) -> str | None:
        """The module of a method's class. None if a class may lie in several."""
        return symbol.module

    def is_made_up(self, procedure: str) -> bool:
        """Whether a compiler gave the name, which unrelated code may so have too."""
        return procedure.startswith("<")

    def is_anonymous(self, procedure: str) -> bool:
        """Whether only its line tells the procedure from its namesakes in one file."""
        return False

    def is_unnamed(self, procedure: str) -> bool:
        """Whether the name is `PROGRAM+0xADDRESS`, as the function has no symbol."""
        return False

    def has_location(self, procedure: str, module: str | None, file: str | None) -> bool:
        """Whether its file or module would add anything to its name."""
        return procedure != module

    def is_script(self, module: str) -> bool:
        """Whether the module's file says more than its name."""
        return False

    def path_lengths(self, file: str, module: str) -> range | None:
        """How many of a path's last parts may name the file, most first. None for another language's file."""
        return None

    # Frames that are not the application's

    idle_paths: tuple[tuple[str, ...], ...] = ()
    """The ends of the call paths in which a worker waits for a job or a client. Each name is `module.procedure`."""
    callback_runners: tuple[str, ...] = ()
    """The procedures by which an event loop calls back, as `module.procedure`."""
    has_allocation_wrappers = False
    """Whether its programs get their memory through functions of their own that only pass a size on."""

    def origin(self, symbol: Symbol) -> Origin:
        return Origin.PLATFORM

    def waits_for_worker(self, symbol: Symbol) -> bool:
        """Whether a wait for a lock below it is one for the result of work that was given to another thread."""
        return False

    def first_definition(self, lines: list[str]) -> str:
        """The text of the procedure that begins with the first of these lines, if `only_reads_queue` needs it."""
        return ""

    def only_reads_queue(self, source: str) -> bool:
        """Whether this line or procedure takes an item from a queue, and takes no lock."""
        return False

    def polls_for_child(self, symbol: Symbol) -> bool:
        """Whether its sleeps are a wait for a child."""
        return False

    def hides_tasks(self, symbol: Symbol) -> bool:
        """Whether it belongs to a scheduler whose suspended tasks cannot always be sampled."""
        return False

    def is_importer(self, module: str) -> bool:
        """Whether this module loads a program's modules."""
        return False

    def is_launcher(self, module: str) -> bool:
        """Whether this module finds the main program through the importers, and then runs it."""
        return False

    def is_entry_script(self, symbol: Symbol) -> bool:
        """Whether it is the script that an installer wrote to start a package's command."""
        return False

    def allocator_name(self, symbol: Symbol) -> AllocatorName:
        return AllocatorName.NO

    def is_runtime_library(self, program: str) -> bool:
        """Whether the events in this library belong to the code that called it."""
        return False

    def is_lock_wrapper(self, symbol: Symbol) -> bool:
        """Whether it is a part of the language's own locks or threads, so that a wait belongs to its caller."""
        return False

    def futex_use(self, symbol: Symbol) -> FutexUse | None:
        """What a futex is for that is waited on or woken below this procedure, if that tells."""
        return None

    # Figures

    start_ns = 0
    """The most CPU time that is put down to one job's start and exit, where no other reason is known."""
    uncounted_time = ""
    """Where its jobs use CPU time outside any procedure. It follows "went"."""
    is_interpreted = False
    """Whether its functions' time follows the machine's speed, however long their calls are."""
    speed_doubt = ""
    """For an interpreted language, the warning that a gate may have failed only because the machine was faster."""

    def unchecked(self, counted: Sequence[Symbol], skipped: Sequence[Symbol]) -> Iterator[str]:
        """Warnings for --forbid about the calls that its hooks did not see, given all of a collection's symbols."""
        return iter(())
