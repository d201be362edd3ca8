"""The records of the heap, each declared once. The rules at the top of subtypes.py hold here too."""

from pex.model.metrics import HEAP_METRICS, HEAP_VARIANCES
from pex.records.schema import code_layouts as code
from pex.records.schema.declaration import FIGURES, Subtype, subtypes_in
from pex.records.schema.kinds import FLAG, Index, Number, NumberOrNone
from pex.records.schema.layout import Field, Layout

_HEAP = Layout(
    "heap",
    Field("sample_bytes", Number(8), "The mean bytes between sampled allocations. 0 if every block was tracked."),
    Field("peak_ns", NumberOrNone(8), "When the peak was, from the start of the collection, if that is known."),
)

_POINT = Layout("growth point", Field("time_ns", Number(8), "From the start of the collection, in rising order."))

_CHANGE = Layout(
    "growth",
    Field("stack", Index(), "The heap stack."),
    Field("point", Index(), "The growth point."),
    Field("bytes", Number(8), "By how much its live bytes differ from the point before, or from 0 at the first."),
    Field("is_fall", FLAG, "They are fewer."),
)

_MEMORY = Layout(
    "memory use",
    Field(
        "job",
        Index(),
        "The job. The bytes that follow, less `other_time` and `untouched`, add up to the kernel's peak.",
    ),
    Field("heap", Number(8), "The most that its call paths held at one time."),
    Field("other_time", Number(8), "The part of that which they did not hold at the kernel's peak."),
    Field("untouched", Number(8), "The part of the rest which was not resident."),
    Field("slack", Number(8), "The allocators' headers and free blocks."),
    Field("before", Number(8), "The heap from before the attach, the fork or the script's start."),
    Field("files", Number(8), "Code, static variables and mapped files."),
    Field("stacks", Number(8), "The threads' stacks."),
    Field("shared", Number(8), "Shared memory that is no part of its heap."),
    Field("pex", Number(8), "The agent's own."),
    Field("earlier_peak", Number(8), "By how much a peak from before the attach was higher."),
    Field("unexplained", Number(8), "The rest."),
    Field("is_excess", FLAG, "The rest is negative."),
)

HEAP = Subtype(70, "heap", "One entry, if the heap's totals were kept. Subtypes 71 to 78 need it.", (_HEAP,))
IMAGES = Subtype(71, "heap images", "One row for each executable or library on a heap stack.", (code.IMAGE,))
SOURCES = Subtype(72, "heap source files", "One row for each file with a statement on one.", (code.SOURCE,))
LINES = Subtype(73, "heap source lines", "The text of the procedures on the heap stacks.", (code.LINE,))
EXTENTS = Subtype(74, "heap extents", "Where each of those procedures lies.", (code.EXTENT,))
LOCATIONS = Subtype(75, "heap places", "One row for each interpreted line or native call.", (code.LOCATION,))
STACKS = Subtype(
    76,
    "heap stacks",
    "One row for each distinct stack of each thread, with what was allocated there.",
    (code.STACK, *FIGURES),
    {"inline": (*HEAP_METRICS, *HEAP_VARIANCES.values())},
)
POINTS = Subtype(77, "growth points", "The moments at which live bytes were noted.", (_POINT,))
CHANGES = Subtype(78, "growth", "One row for each heap stack and point at which its live bytes changed.", (_CHANGE,))
MEMORY = Subtype(79, "memory use", "One row for each job whose resident memory was surveyed.", (_MEMORY,))

CODE = code.CodeSubtypes(IMAGES, SOURCES, LINES, EXTENTS, LOCATIONS, STACKS)
HEAP_SUBTYPES = subtypes_in(globals())
