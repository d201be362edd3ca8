"""The keys of a definition: IBM's keyword, the model's attribute, the form of its value, and the types that use it."""

from dataclasses import dataclass

from pex.definition import events, model
from pex.definition.forms import Choice, Choices, Events, Form, Name, Number, Switch, Text
from pex.definition.pattern_forms import Jobs, Programs, Threads, Trigger
from pex.definition.spelling import listed

TYPES = STATS, PROFILE, TRACE = "*STATS", "*PROFILE", "*TRACE"


@dataclass(frozen=True)
class Key:
    keyword: str
    attribute: str
    form: Form
    purpose: str
    types: tuple[str, ...] = TYPES

    @property
    def only_for(self) -> str:
        """A sentence, with a blank before it, unless every type uses the key."""
        return "" if self.types == TYPES else f" For {listed(self.types, 'and')}."


_INTERVAL = Number(f"milliseconds from {model.MIN_INTERVAL_MS} to {model.MAX_INTERVAL_MS}", whole=False)
_STORAGE = Number(f"a whole number of KB from {model.MIN_STORAGE_KB} to {model.MAX_STORAGE_KB} (16 GB)", whole=True)
_SHARE = Number("a percentage from 0 to 100", whole=False)
_CATEGORIES = Choices({category: category for category in events.CATEGORIES})

EVENT_KEYS = (
    Key("basevt", "base_events", Events(events.BASE), "Job, thread and sample events", (TRACE,)),
    Key("pgmevt", "program_events", Events(events.PROGRAM), "Procedure events", (TRACE,)),
    Key("stgevt", "storage_events", Events(events.STORAGE), "Heap events", (TRACE,)),
    Key("dskevt", "disk_events", Events(events.DISK), "File events", (TRACE,)),
    Key("faultevt", "fault_events", Events(events.FAULT), "Page faults", (TRACE,)),
    Key("syncevt", "lock_events", Events(events.LOCK), "Lock events", (TRACE,)),
    Key("cmnevt", "network_events", Events(events.NETWORK), "Network events", (TRACE,)),
    Key("jrnevt", "journal_events", Events(events.JOURNAL), "Database commits", (TRACE,)),
    Key("jvaevt", "java_events", Events(events.JAVA), "Java events", (TRACE,)),
)

KEYS = {
    key.keyword: key
    for key in (
        Key("dfn", "name", Name(), "The definition's name"),
        Key("text", "text", Text(model.MAX_TEXT), "A description"),
        Key("type", "type", Choice({name: name for name in TYPES}), "What to collect"),
        Key("job", "jobs", Jobs(), "Which processes"),
        Key("task", "threads", Threads(), "Which threads"),
        Key("pgm", "programs", Programs(), "Which code"),
        Key("trigger", "trigger", Trigger(), "Collect only under this procedure"),
        Key("dtaorg", "hierarchical", Choice({"*FLAT": False, "*HIER": True}), "A list or a call tree", (STATS,)),
        Key("mrgjob", "merge_jobs", Switch(starred=True), "Add up the jobs' figures"),
        Key("builtins", "builtins", Switch(starred=False), "Count Python's C functions too", (STATS, TRACE)),
        Key("prftype", "whole_stacks", Choice({"*PGM": False, "*JOB": True}), "Counters or whole stacks", (PROFILE,)),
        Key("interval", "interval_ms", _INTERVAL, "Time between samples", (PROFILE, TRACE)),
        Key("svc", "system_calls", Switch(starred=False), "Count system calls", (PROFILE,)),
        Key("source", "embed_source", Switch(starred=False), "Keep the sampled procedures' text", (PROFILE,)),
        Key("mincpu", "min_cpu_percent", _SHARE, "The least share of a program that is indexed", (PROFILE,)),
        Key("maxstg", "max_storage_kb", _STORAGE, "Storage for the session"),
        Key("trcfull", "wrap", Choice({"*STOPTRC": False, "*WRAP": True}), "When storage is full", (TRACE,)),
        Key("trctype", "categories", _CATEGORIES, "Categories of events", (TRACE,)),
        Key("sltevt", "select_events", Switch(starred=True), "Select events one by one", (TRACE,)),
        *EVENT_KEYS,
    )
}
SYNONYMS = {"tasks": "task"}
LIKELY_MEANT = {"description": "text", "thread": "task", "program": "pgm"} | {
    key.attribute: key.keyword for key in KEYS.values()
}
"""Plain words that are no keys, and the keys that a message offers for them."""


def keyword_of(written: str) -> str:
    """A key's one spelling, whether or not there is such a key."""
    word = written.strip().lower()
    return SYNONYMS.get(word, word)
