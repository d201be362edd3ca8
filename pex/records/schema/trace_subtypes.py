"""The records of a trace."""

from pex.model.events.kinds import EventKind
from pex.records.schema.declaration import Subtype, subtypes_in
from pex.records.schema.kinds import FLAG, Choice, Index, Number, Text
from pex.records.schema.layout import Field, Layout

_KIND = Choice.of_codes(EventKind)

_TRACE = Layout("trace", Field("wraps", FLAG, "When storage was full the oldest events gave way, and not the newest."))
_TRACED = Layout("traced kind", Field("kind", _KIND, "A kind of event that was asked for."))
_STACK = Layout(
    "call stack",
    Field("parent", Index(), "An earlier stack of the same thread. None for an outermost procedure."),
    Field("symbol", Index(), "The procedure on top. None if the stack is empty or not known."),
    Field("thread", Index(), "Its thread. None for lost events whose thread is not known."),
    Field("height", Number(4), "How many procedures are on it."),
    Field("is_last", Number(1), "1 if the thread was there when its job died or collection stopped."),
)
_OBJECT = Layout("event object", Field("text", Text(), "A path, a peer, the sort of a lock or the like."))
_DETAIL = Layout(
    "object detail",
    Field("object", Number(4), "The event object."),
    Field("name", Text(), "A lock's symbol, or where it was made."),
    Field("is_idle", FLAG, "A wait for it is one for work or news, as on a condition."),
    Field("local_port", Number(2), "A socket's own port, or 0."),
)
_LINE = Layout(
    "current line",
    Field("stack", Number(4), "A call stack at or below that of an operation that never ended."),
    Field("line", Number(4), "Where its top frame was."),
)

START = Layout("first time", Field("time_ns", Number(8), "Of the record's first event, from the collection's start."))
EVENT = Layout(
    "event",
    Field("kind", Number(1), "As in a traced kind. A reader passes over an event whose kind it does not know."),
    Field(
        "sizes",
        Number(2),
        "Two bits for each figure, from the lowest: the nanoseconds since the event before, the call stack, the "
        "duration in nanoseconds, bytes, address, the event object, and a value. 0 means none, and 1, 2 and 3 that it "
        "is among the short, the middling and the long numbers. Stacks and objects are rows counted from 0.",
    ),
)
NUMBERS = tuple(
    Layout(f"{name} number", Field("value", Number(size), "Figure by figure, and within each in the events' order."))
    for name, size in (("short", 2), ("middling", 4), ("long", 8))
)

TRACE = Subtype(60, "trace", "Describes a trace, in one entry.", (_TRACE,))
TRACED = Subtype(61, "traced kinds", "One row for each kind of event that was asked for.", (_TRACED,))
STACKS = Subtype(62, "call stacks", "One row for each distinct stack that a thread's events have.", (_STACK,))
OBJECTS = Subtype(63, "event objects", "One row for each distinct thing that events are about.", (_OBJECT,))
EVENTS = Subtype(64, "events", "A stretch of events, in order of time.", (START, EVENT, *NUMBERS))
DETAILS = Subtype(65, "object details", "One row for each lock or socket among the event objects.", (_DETAIL,))
CURRENT_LINES = Subtype(66, "current lines", "One row for each waiting frame whose line is known.", (_LINE,))

TRACE_SUBTYPES = subtypes_in(globals())
