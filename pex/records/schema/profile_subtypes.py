"""The records of a profile, each declared once. The rules at the top of subtypes.py hold here too."""

from pex.model.metrics import SAMPLE_METRICS
from pex.records.schema.declaration import FIGURES, LABELS, Subtype, subtypes_in
from pex.records.schema.kinds import FLAG, Index, Number, NumberOrNone, Text
from pex.records.schema.layout import Field, Layout

_PROFILE = Layout(
    "profile",
    Field("interval_ns", Number(8), "The time that one sample stands for."),
    Field("readings", Number(8), "How often a thread on a processor was really looked at."),
    Field("discarded", Number(8), "Samples that were taken and not used."),
    Field("method", Text(), "How samples were taken."),
    Field("whole_stacks", FLAG, "It is a job profile."),
    Field("cpu_ns", NumberOrNone(8), "The CPU time in which the readings were taken. None stands for the jobs'."),
)

_IMAGE = Layout(
    "image",
    Field("program", Text(), "The name of the executable or library."),
    Field("path", Text(), "Its file."),
    Field("build_id", Text(), "In hexadecimal. Empty if it has none."),
    Field("code_hash", Text(), "SHA-256 of its machine code. Empty if that is not known."),
    Field("address_from", NumberOrNone(8), "The first byte of its code. Every address is that of its file."),
    Field("address_to", NumberOrNone(8), "The last byte of its code."),
    Field("why_no_source", Text(), "The cause and the cure, if its statements are not known."),
    Field("is_system", FLAG, "It belongs to the system or to a language's runtime."),
)

_SOURCE = Layout(
    "source file",
    Field("path", Text(), "Where it was."),
    Field("digest", Text(), "SHA-256 of the whole file. Empty if that is not known."),
    Field("why_no_text", Text(), "The cause and the cure, if it has no lines."),
    Field("compiled_md5", Text(), "MD5 of the file as the compiler read it. Empty if that is not known."),
    Field("built_ns", NumberOrNone(8), "When the program that was compiled from it was written, counted from 1970."),
)

_LINE = Layout(
    "source line",
    Field("source", Index(), "Its source file."),
    Field("line", Number(4), "Its number."),
    Field("text", Text(), "The line, without its ending."),
)

_EXTENT = Layout(
    "extent",
    Field("program", Text(), "The program."),
    Field("module", Text(), "The module."),
    Field("symbol", NumberOrNone(4, "row"), "The procedure. None for a whole module."),
    Field("address_from", NumberOrNone(8), "Its first byte."),
    Field("address_to", NumberOrNone(8), "Its last byte."),
    Field("source", NumberOrNone(4, "row"), "Its source file."),
    Field("first_line", NumberOrNone(4), "Its first line."),
    Field("last_line", NumberOrNone(4), "Its last line."),
)

_LOCATION = Layout(
    "place",
    Field("symbol", Index(), "The procedure."),
    Field("source", NumberOrNone(4, "row"), "The statement's source file."),
    Field("line", NumberOrNone(4), "The statement's line."),
    Field("image", NumberOrNone(4, "row"), "The image, for native code."),
    Field("address", NumberOrNone(8), "In a caller, that of a byte of the call."),
    Field("size", Number(4), "The bytes of the instruction or pane."),
    Field("instruction", Text(), "Disassembled, or empty."),
    Field("paragraph", Text(), "The COBOL paragraph, or empty."),
    Field("is_inlined", FLAG, "It is part of the same machine frame as the place above it."),
    Field("is_system", FLAG, "It is not the application's own code."),
)

_STACK = Layout(
    "stack",
    Field("parent", Index(), "An earlier stack of the same thread. None for a root."),
    Field("place", Index(), "Its innermost place."),
    Field("thread", Index(), "Its thread. None where the threads of several jobs were merged."),
)

_COUNTING = Layout(
    "counting",
    Field("method", Text(), "How system calls were counted. Empty if they were not."),
    Field("exact", FLAG, "If not, the counts are lower bounds."),
)

_CALL_NAME = Layout("system call name", Field("name", Text(), "For example `openat`."))

_CALL = Layout(
    "system call",
    Field("name", Index(), "Its name."),
    Field("stack", Index(), "The stack that entered the kernel."),
    Field("count", Number(8), "How often."),
)

_TIMED_SAMPLE = Layout(
    "moment",
    Field("time_ns", Number(8), "Of the first sample, from the start of the collection."),
    Field("stack", Index(), "Where the thread was."),
    Field("count", Number(8), "For how many intervals in a row."),
    Field(
        "waiting",
        Number(1),
        "0 on a processor, 1 waiting, 2 to 10 waiting for each of the nine causes in turn, 11 a task that awaits.",
    ),
)

PROFILE = Subtype(40, "profile", "One entry, if samples were taken. Subtypes 41 to 50 need it.", (_PROFILE,))
COUNTING = Subtype(41, "system call counting", "At most one entry.", (_COUNTING,))
IMAGES = Subtype(42, "images", "One row for each executable or library that was sampled.", (_IMAGE,))
SOURCES = Subtype(43, "source files", "One row for each file that holds a sampled statement.", (_SOURCE,))
LINES = Subtype(44, "source lines", "The text of the sampled procedures.", (_LINE,))
EXTENTS = Subtype(45, "extents", "Where each sampled procedure lies, and each module of a sampled image.", (_EXTENT,))
LOCATIONS = Subtype(
    46, "places", "One row for each interpreted line, or instruction or pane in a function.", (_LOCATION,)
)
STACKS = Subtype(
    47,
    "stacks",
    "One row for each distinct stack of each thread, with the samples that ended there.",
    (_STACK, *FIGURES),
    {"inline": SAMPLE_METRICS, **LABELS},
)
CALL_NAMES = Subtype(48, "system call names", "One row for each system call that was made.", (_CALL_NAME,))
CALLS = Subtype(49, "system calls", "One row for each system call and stack that made it.", (_CALL,))
TIMED_SAMPLES = Subtype(50, "moments", "A job profile's samples in order of time.", (_TIMED_SAMPLE,))

PROFILE_SUBTYPES = subtypes_in(globals())
