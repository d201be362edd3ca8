"""The records of a profile, each declared once. The rules at the top of subtypes.py hold here too."""

from pex.model.metrics import SAMPLE_METRICS
from pex.records.schema import code_layouts as code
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
IMAGES = Subtype(42, "images", "One row for each executable or library that was sampled.", (code.IMAGE,))
SOURCES = Subtype(43, "source files", "One row for each file that holds a sampled statement.", (code.SOURCE,))
LINES = Subtype(44, "source lines", "The text of the sampled procedures.", (code.LINE,))
EXTENTS = Subtype(
    45, "extents", "Where each sampled procedure lies, and each module of a sampled image.", (code.EXTENT,)
)
LOCATIONS = Subtype(
    46, "places", "One row for each interpreted line, or instruction or pane in a function.", (code.LOCATION,)
)
STACKS = Subtype(
    47,
    "stacks",
    "One row for each distinct stack of each thread, with the samples that ended there.",
    (code.STACK, *FIGURES),
    {"inline": SAMPLE_METRICS, **LABELS},
)
CALL_NAMES = Subtype(48, "system call names", "One row for each system call that was made.", (_CALL_NAME,))
CALLS = Subtype(49, "system calls", "One row for each system call and stack that made it.", (_CALL,))
TIMED_SAMPLES = Subtype(50, "moments", "A job profile's samples in order of time.", (_TIMED_SAMPLE,))

CODE = code.CodeSubtypes(IMAGES, SOURCES, LINES, EXTENTS, LOCATIONS, STACKS)
PROFILE_SUBTYPES = subtypes_in(globals())
