"""The records of a collection, each declared once. docs/record-format.md is generated from this file.

Files last for ever. Append fields, sections and subtypes; never move, resize or reuse one.
"""

from pex.model import slowest
from pex.model.columns import NONE
from pex.model.job import Method
from pex.model.latencies import SHORT_CALL_NS
from pex.model.metrics import ERROR_METRICS, JOB_METRICS, OPTIONAL_METRICS, PROCEDURE_METRICS
from pex.model.symbol import SymbolKind
from pex.records.schema.declaration import FIGURES, LABELS, Subtype, subtypes_in
from pex.records.schema.heap_subtypes import HEAP_SUBTYPES
from pex.records.schema.kinds import FLAG, Choice, Ebcdic, Index, Number, NumberOrNone, Text, Timestamp
from pex.records.schema.layout import Field, Layout
from pex.records.schema.profile_subtypes import PROFILE_SUBTYPES
from pex.records.schema.trace_subtypes import TRACE_SUBTYPES

MAJOR_VERSION = 1
MINOR_VERSION = 3


_VERSION = Layout(
    "version",
    Field("major", Number(2), f"{MAJOR_VERSION}. A reader refuses any that it does not know."),
    Field("minor", Number(2), f"{MINOR_VERSION}. It rises when something is appended. A reader takes any."),
)

_TEXT = Layout("text", Field("byte", Number(1, "byte"), "One byte of the stream of texts."))

_MACHINE = Layout(
    "machine",
    Field("host", Text(), "The host's name."),
    Field("kernel", Text(), "The kernel's release."),
    Field("architecture", Text(), "For example `x86_64`."),
    Field("processor", Text(), "The processor's model."),
    Field("processors", Number(4), "How many there are."),
    Field("memory_bytes", Number(8), "The size of main memory."),
)

_LOST_MORE = Field(
    "lost_more", FLAG, "An unknown number of calls are missing beyond `lost`, so it is not complete.", optional=True
)

_ORIGIN = Layout(
    "origin",
    Field("started", Timestamp(), "When it began."),
    Field("elapsed_ns", Number(8), "How long collection was on."),
    Field("offset_ns", Number(8), "What was added to its times."),
    Field("overhead_removed_ns", NumberOrNone(8), "The hooks' cost. None if nothing was hooked."),
    Field("lost", Number(8), "Events or samples that were dropped."),
    Field("name", Text(), "Its name."),
    Field("definition", Text(), "Its definition's name."),
    Field("command", Text(), "The command that its session started."),
    Field("intact", FLAG, "No job was killed and no data was cut."),
    _LOST_MORE,
)

_WARNING = Layout("warning", Field("sentence", Text(), "What is missing or uncertain."))

_COLLECTION = Layout(
    "collection",
    Field("short_name", Ebcdic(8), "The start of its name.", copy_of="name"),
    Field("type", Choice.of_words(8, "*STATS", "*PROFILE", "*TRACE"), "What was collected."),
    Field("started", Timestamp(), "When collection began."),
    Field("elapsed_ns", Number(8), "How long collection was on, without the time suspended."),
    Field("overhead_removed_ns", NumberOrNone(8), "The hooks' cost, already subtracted. None if nothing was hooked."),
    Field("lost", Number(8), "Events or samples that were dropped."),
    Field("name", Text(), "The collection's name."),
    Field("definition", Text(), "The definition's name."),
    Field("definition_text", Text(), "The definition with its defaults, as TOML."),
    Field("command", Text(), "The command that the session started, quoted for a shell."),
    Field("pex_version", Text(), "The release that collected."),
    Field("hierarchical", FLAG, "Call paths were kept."),
    Field("merge_jobs", FLAG, "Reports add up the jobs unless told otherwise."),
    Field("intact", FLAG, "No job was killed and no data was cut."),
    Field("command_status", NumberOrNone(4), "Its command's exit status. Of merged runs, the highest.", optional=True),
    _LOST_MORE,
    Field("has_sql", FLAG, "SQL statements were timed.", optional=True),
)

_SPEED = Layout(
    "speed",
    Field("cpu_ns", Number(8), "The jobs' CPU time that the readings stand for, and by which each is weighted."),
    Field("work_ps", Number(8), "The harmonic mean of the picoseconds that a fixed piece of work took."),
    Field("mean_work_ps", Number(8), "Their arithmetic mean."),
)

_JOB = Layout(
    "job",
    Field("short_name", Ebcdic(8), "The start of its name.", copy_of="name"),
    Field("short_user", Ebcdic(8), "The start of its user's name.", copy_of="user"),
    Field("pid", Number(4), "The process id. 0 for a job imported from z/OS."),
    Field("name", Text(), "The process's name, or the script or module that it runs."),
    Field("user", Text(), "The user's name."),
    Field("command", Text(), "Its command line."),
    Field("joined_ns", Number(8), "When measuring began, from the start of the collection."),
    Field("method", Choice.of_codes(Method), "How it was measured."),
    Field("ended", FLAG, "It ended before collection stopped."),
    Field("parent", NumberOrNone(4, "row"), "An earlier job, or none.", optional=True),
    Field("runtime", Text(), "The name and version of its interpreter.", optional=True),
    Field("exit_status", NumberOrNone(4), "As a shell gives it. None if nobody saw it.", optional=True),
    Field(
        "signal", NumberOrNone(2), "The signal that killed it or in whose handler it exited, or none.", optional=True
    ),
    Field("origin", Number(4), "In a merged collection, its origin, counted from 0.", optional=True),
    Field("system", Text(), "For a job imported from z/OS, the system id.", optional=True),
    Field("job_id", Text(), "Its JES job id, or an MQ connection's channel.", optional=True),
    Field("abend", Text(), "Its abend code, such as `S0C7`.", optional=True),
    Field("cpu_before_join_ns", NumberOrNone(8), "Its CPU time in the session before it was joined.", optional=True),
    Field("preparing_ns", Number(8), "Its wait for pex to prepare code, which is not elapsed time.", optional=True),
)

_THREAD = Layout(
    "thread",
    Field("job", Index(), "Its job."),
    Field("tid", NumberOrNone(4), "The thread id. None if the row pools several threads."),
    Field("name", Text(), "The thread's name."),
    Field("is_shared", FLAG, "It owns what had no thread in its job's origin.", optional=True),
)

_SYMBOL = Layout(
    "symbol",
    Field("kind", Choice.of_codes(SymbolKind), "What sort of code it names."),
    Field("program", Text(), "The executable, shared object, top-level package or script."),
    Field("module", Text(), "The source file, or the module of interpreted code."),
    Field("procedure", Text(), "The function."),
    Field("file", Text(or_none=True), "The path of its source.", optional=True),
    Field("line", NumberOrNone(4), "Its first line.", optional=True),
    Field("reads_queue", FLAG, "Its own waits for a lock are waits for an item of a queue.", optional=True),
)

_OBJECT = Layout(
    "native object",
    Field("program", Text(), "The name of the executable or library."),
    Field("path", Text(), "Its file."),
    Field("build_id", Text(), "In hexadecimal. Empty if it has none."),
    Field("patchable", Number(4), "How many of its functions can be hooked."),
)

_SKIPPED = Layout(
    "skipped function",
    Field("object", Index(), "Its native object."),
    Field("address", Number(8), "Where it begins, in the object's own addresses."),
    Field("procedure", Text(), "Its name."),
    Field("reason", Text(), "Why it cannot be patched safely."),
)

_EXECUTIONS = Layout(
    "executions",
    Field("statement", Text(), "The statement, with `?` for each literal and parameter."),
    Field("request", Index(), "The symbol of the requests that ran it, or none."),
    Field("caller", Index(), "The symbol of the program's own procedure that ran it, or none."),
    Field("thread", Index(), "Its thread. None where several threads were merged."),
    Field("calls", Number(8), "How often it was run."),
    Field("unfinished", Number(8), "The calls that had not returned at the end, and have no time."),
    Field("elapsed_ns", Number(8), "The time of all the calls."),
    Field("longest_ns", Number(8), "The time of the longest."),
    Field("most_in_request", Number(8), "The most calls in one request."),
)

_CALLS = (
    Field("symbol", Index(), "The procedure."),
    Field("thread", Index(), "Its thread. None where the threads of several jobs were merged."),
    Field("calls", Number(8), "How often it was called."),
    Field("calls_made", Number(8), "The calls that it made."),
    Field("unfinished", Number(4), "Threads that were still inside at the end."),
)
_PATH = Layout("call path", Field("parent", Index(), "An earlier path of the same thread. None for a root."), *_CALLS)
_REQUEST_PATH = Layout("request path", *_PATH.fields[:3])
_PROCEDURE = Layout("procedure", *_CALLS)
_LATENCY = Layout(
    "latency",
    Field("row", Index(), f"Its path or procedure. A call that has no entry took under {SHORT_CALL_NS} ns."),
    Field("kind", Number(1), "0 for timed calls, 1 for unfinished ones, 2 for a higher bound on those with no entry."),
    Field("count", Number(8), "How many calls. Timed ones are in one of 16 equal buckets between two powers of two."),
    Field("shortest_ns", Number(8), "The shortest of the timed calls."),
    Field("longest_ns", Number(8), "The longest of the timed calls, or the bound."),
)
_USAGE = {"usage": (*JOB_METRICS, *OPTIONAL_METRICS)}

START = Subtype(1, "start", "Opens a collection and gives the format's version.", (_VERSION,))
TEXTS = Subtype(3, "texts", "Holds the texts that the records after it refer to.", (_TEXT,))
MACHINES = Subtype(10, "machines", "The machine that collected, then that of each origin.", (_MACHINE,))
ORIGINS = Subtype(13, "origins", "One row for each collection that was merged into this one.", (_ORIGIN,))
WARNINGS = Subtype(11, "warnings", "One row for each warning that reports repeat.", (_WARNING,))
SPEED = Subtype(14, "speed", "How fast the jobs' processors were, in one entry, if that was measured.", (_SPEED,))
COLLECTION = Subtype(12, "collection", "Describes the session, in one entry.", (_COLLECTION,))
JOBS = Subtype(20, "jobs", "One row for each process.", (_JOB, *FIGURES), _USAGE, NONE)
THREADS = Subtype(21, "threads", "One row for each thread.", (_THREAD, *FIGURES), _USAGE, NONE)
SYMBOLS = Subtype(22, "symbols", "One row for each named piece of code.", (_SYMBOL,))
TREE = Subtype(
    30,
    "call tree",
    "One row for each call path of each thread. Only a hierarchical collection has any.",
    (_PATH, *FIGURES),
    {"inline": (*PROCEDURE_METRICS, *OPTIONAL_METRICS, *ERROR_METRICS), **LABELS},
)
PROCEDURES = Subtype(
    31,
    "procedures",
    "One row for each procedure of each thread, for the calls whose paths were not kept.",
    (_PROCEDURE, *FIGURES),
    {**dict.fromkeys(("inline", "cumulative"), PROCEDURE_METRICS + ERROR_METRICS), **LABELS},
)
PATH_LATENCIES = Subtype(32, "path latencies", "The histograms of how long the call tree's calls took.", (_LATENCY,))
PROCEDURE_LATENCIES = Subtype(33, "procedure latencies", "The same for the procedures.", (_LATENCY,))
SQL = Subtype(38, "sql", "One row for each SQL statement of each caller, request and thread.", (_EXECUTIONS,))
SLOWEST = Subtype(
    34,
    "slowest requests",
    "The slowest few requests of each name, each the root of its own call paths and SQL statements.",
    (_REQUEST_PATH, *FIGURES),
    {"inline": slowest.METRICS, "label": slowest.LABELS},
)
OBJECTS = Subtype(23, "native objects", "One row for each executable or library that was hooked.", (_OBJECT,))
SKIPPED = Subtype(24, "skipped functions", "One row for each native function that could not be.", (_SKIPPED,))
_BEFORE_END = (*subtypes_in(globals()), *PROFILE_SUBTYPES, *HEAP_SUBTYPES, *TRACE_SUBTYPES)
END = Subtype(2, "end", "Closes the collection. Its checksum is that of the whole file.", ())

SUBTYPES = {subtype.number: subtype for subtype in (*_BEFORE_END, END)}
"""In the order of the file."""
