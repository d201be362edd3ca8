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

CODE = code.CodeSubtypes(IMAGES, SOURCES, LINES, EXTENTS, LOCATIONS, STACKS)
HEAP_SUBTYPES = subtypes_in(globals())
