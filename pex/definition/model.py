"""The pydantic model of a definition: what a session is to collect. Each key is a field, with its keyword as alias."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args, get_origin

from pydantic import AliasChoices, BaseModel, Field, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticCustomError

from pex.definition import events as families
from pex.definition.selection import WEB_CALLS, Jobs, ProgramPattern, Programs, Requests, Threads, Trigger
from pex.definition.spelling import listed, shown
from pex.definition.value_types import (
    Allowed,
    ByteInterval,
    Name,
    Number,
    Special,
    Specials,
    Text,
    TrueFalse,
    WholeNumber,
    YesNo,
)

TYPES = STATS, PROFILE, TRACE = "*STATS", "*PROFILE", "*TRACE"
_TRACE_STORAGE_KB = 500_000

_Interval = Annotated[Number[Annotated[float, Field(ge=0.1, le=200)]], Allowed("milliseconds from 0.1 to 200")]
_Percentage = Annotated[Number[Annotated[float, Field(ge=0, le=100)]], Allowed("a percentage from 0 to 100")]
_Size = Annotated[
    WholeNumber[Annotated[int, Field(ge=64, le=2**24)]], Allowed("a whole number of KB from 64 to 16777216 (16 GB)")
]


def _refusal(message: str) -> ValueError:
    return PydanticCustomError("refusal", "{message}", {"message": message})


def _key(keywords: str, default: object, description: str, *types: str) -> Any:
    """`keywords` is IBM's keyword and any synonyms. `types` are those that use the key; without any, all do."""
    names = keywords.split()
    return Field(
        default,
        alias=names[0],
        validation_alias=AliasChoices(*names),
        description=description,
        json_schema_extra={"types": list(types or TYPES)},
    )


class Definition(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """A field that the type has no use for keeps its default. An empty list of patterns selects everything."""

    name: Name = _key("dfn", ..., "The definition's name")
    text: Text = _key("text", "", "A description")
    type: Special[Literal["*STATS", "*PROFILE", "*TRACE"]] = _key("type", STATS, "What to collect")
    jobs: Jobs = _key("job", (), "Which processes")
    threads: Threads = _key("task tasks", (), "Which threads")
    programs: Programs = _key("pgm", (), "Which code")
    trigger: Trigger = _key("trigger", None, "Collect only under this procedure")
    organization: Special[Literal["*FLAT", "*HIER"]] = _key("dtaorg", "*FLAT", "A list or a call tree", STATS)
    merge_jobs: YesNo = _key("mrgjob", True, "Add up the jobs' figures")
    builtins: TrueFalse = _key("builtins", False, "Count an interpreter's built-in C functions too", STATS, TRACE)
    requests: Requests = _key("requests", (), "Which calls are requests")
    sql: TrueFalse = _key("sql", False, "Time SQL statements", STATS, TRACE)
    heap: ByteInterval = _key("heap", 0, "Track the heap", STATS, PROFILE)
    profile_type: Special[Literal["*PGM", "*JOB"]] = _key("prftype", "*PGM", "Counters or whole stacks", PROFILE)
    interval_ms: _Interval = _key("interval", 1.0, "Time between samples", PROFILE, TRACE)
    system_calls: TrueFalse = _key("svc", False, "Count system calls", PROFILE)
    embed_source: TrueFalse = _key("source", True, "Keep the text of sampled or allocating procedures")
    min_cpu_percent: _Percentage = _key("mincpu", 5.0, "The least share of a program that is indexed", PROFILE)
    max_storage_kb: _Size = _key("maxstg", 100_000, "Storage for the session")
    when_full: Special[Literal["*STOPTRC", "*WRAP"]] = _key("trcfull", "*STOPTRC", "When storage is full", TRACE)
    categories: Specials[families.Category] = _key("trctype", (), "Categories of events", TRACE)
    select_events: YesNo = _key("sltevt", False, "Select events one by one", TRACE)
    base_events: Specials[families.Base] = _key("basevt", (), "Job, thread and sample events", TRACE)
    program_events: Specials[families.Program] = _key("pgmevt", (), "Procedure events", TRACE)
    storage_events: Specials[families.Storage] = _key("stgevt", (), "Heap events", TRACE)
    disk_events: Specials[families.Disk] = _key("dskevt", (), "File events", TRACE)
    fault_events: Specials[families.Fault] = _key("faultevt", (), "Page faults", TRACE)
    lock_events: Specials[families.Lock] = _key("syncevt", (), "Lock events", TRACE)
    network_events: Specials[families.Network] = _key("cmnevt", (), "Network events", TRACE)
    journal_events: Specials[families.Journal] = _key("jrnevt", (), "Database commits", TRACE)
    java_events: Specials[families.Java] = _key("jvaevt", (), "Java events", TRACE)

    @property
    def hierarchical(self) -> bool:
        return self.organization == "*HIER"

    @property
    def whole_stacks(self) -> bool:
        return self.profile_type == "*JOB"

    @property
    def wrap(self) -> bool:
        return self.when_full == "*WRAP"

    @property
    def web_requests(self) -> bool:
        """Whether each WSGI or ASGI call is a request."""
        return self.requests == (WEB_CALLS,)

    @property
    def request_patterns(self) -> tuple[ProgramPattern, ...]:
        """The procedures whose calls are requests."""
        return () if self.web_requests else self.requests

    @property
    def keeps_paths(self) -> bool:
        """Whether call paths are kept. They are a trace's call stacks, and lead from a request to its work."""
        return self.hierarchical or self.type == TRACE or bool(self.requests)

    @property
    def takes_samples(self) -> bool:
        return self.type == PROFILE or "sample" in self.events

    @property
    def tracks_heap(self) -> bool:
        """Whether the heap's totals are kept for each call path, as they are beside a trace's allocations."""
        return bool(self.heap) or "alloc" in self.events

    @property
    def heap_sample_bytes(self) -> int:
        """The mean bytes between sampled allocations, or 0 if none is skipped."""
        return self.heap if self.heap > 1 else 0

    @property
    def uses_hooks(self) -> bool:
        """Whether calls are counted. A profile has no need of that."""
        return self.type != PROFILE and self.events != {"sample"}

    @property
    def enters_jobs(self) -> bool:
        """Whether the agent is injected into running jobs. Sampling the CPU alone works from outside."""
        return self.uses_hooks or self.tracks_heap

    @cached_property
    def events(self) -> frozenset[str]:
        """The events that a trace records, by the names that reports give them. Java's are not among them."""
        groups = [families.CATEGORIES[category] for category in self.categories]
        groups += [getattr(self, key.field) for key in EVENT_KEYS if key.field != "java_events"]
        return frozenset("sample" if word == "*PMCO" else word[1:].lower() for group in groups for word in group)

    def settings(self) -> dict[str, object]:
        """Each keyword that the type uses, with its value or default in the standard spelling."""
        return self.model_dump(by_alias=True, include={key.field for key in KEYS.values() if self.type in key.types})

    @field_validator("*", mode="before")
    @classmethod
    def _suits_type(cls, given: object, info: ValidationInfo) -> object:
        type_, types = info.data.get("type"), _BY_FIELD[str(info.field_name)].types
        if type_ and type_ not in types:
            advice = f"Remove it, or use type {listed(types)}."
            advice += " A trace takes in the heap with trctype *HEAP." if info.field_name == "heap" else ""
            raise _refusal(f"a {type_} definition has no use for it (given {shown(given)}). {advice}")
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        """Fills in the defaults that differ for a trace, and refuses keys that conflict."""
        selecting = [key.keyword for key in EVENT_KEYS if getattr(self, key.field)]
        if self.type == TRACE:
            categories = ("*SLTEVT",) if selecting else ("*CALLRTN",)
            defaults = {"max_storage_kb": _TRACE_STORAGE_KB, "categories": categories, "select_events": bool(selecting)}
            vars(self).update({name: defaults[name] for name in defaults.keys() - self.model_fields_set})
        errors: list[Any] = [
            {"type": _refusal(text), "loc": (keyword,)} for keyword, text in self._conflicts(selecting)
        ]
        if errors:
            raise ValidationError.from_exception_data("Definition", errors)
        return self

    def _conflicts(self, selecting: list[str]) -> Iterator[tuple[str, str]]:
        """The keys that are valid alone, but that the others leave with no effect, each with a message."""
        panes = [pattern.pane for pattern in self.programs if pattern.pane]
        if panes and (self.type != PROFILE or self.whole_stacks):
            yield "pgm", f"pane = {panes[0]} has no use here. Remove it, or use type *PROFILE with prftype *PGM."
        if not (self.embed_source or self.takes_samples or self.tracks_heap):
            yield "source", "false has no use here, as only samples and the heap keep text. Remove it."
        if self.requests and self.trigger:
            yield "requests", "a trigger would leave out a part of each request. Remove one of the two."
        if self.type != TRACE:
            return
        if self.requests and not self.uses_hooks:
            yield "requests", "a trace of samples alone sees none. Add other events, or use type *PROFILE."
        if selecting and not self.select_events:
            yield "sltevt", f"*NO contradicts {listed(selecting, 'and')}. Use *YES, or leave sltevt out."
        if not selecting and not self.events:
            keywords = listed(key.keyword for key in EVENT_KEYS)
            yield "trctype", f"*SLTEVT alone traces nothing. Add a category, or name events with {keywords}."
        if not self.takes_samples and self.interval_ms != KEYS["interval"].default:
            advice = "Remove it, or add *PRFDTA to trctype or *PMCO to basevt."
            yield "interval", f"{self.interval_ms:g} has no use in a trace that takes no samples. {advice}"


class Key(NamedTuple):
    """What a field of `Definition` declares, for the options of `pex define`, CL and the schema."""

    keyword: str
    keywords: list[str]
    """The keyword and its synonyms."""
    field: str
    default: object
    description: str
    types: list[str]
    annotation: object
    allowed: str
    """Completes the sentence "Use ..."."""
    words: tuple[str, ...]
    """The key's special values, if it has nothing else."""

    @classmethod
    def of(cls, name: str) -> "Key":
        info: Any = Definition.model_fields[name]
        keywords, types = info.validation_alias.choices, info.json_schema_extra["types"]
        allowed = next((each for each in info.metadata if isinstance(each, Allowed)), None) or _allowed(info.annotation)
        return cls(info.alias, keywords, name, info.default, info.description, types, info.annotation, *allowed)

    @property
    def takes_list(self) -> bool:
        return get_origin(self.annotation) is tuple

    @property
    def only_for(self) -> str:
        """A sentence that names the key's types, with a blank before it. Empty if every type uses the key."""
        return "" if len(self.types) == len(TYPES) else f" For {listed(self.types, 'and')}."


def _allowed(annotation: Any) -> Allowed:
    """For a Literal, or a list of its values."""
    if get_origin(annotation) is Literal:
        return Allowed(listed(get_args(annotation)), get_args(annotation))
    words = get_args(get_args(annotation)[0])
    members = families.members(words)
    start = "one or more of " if members == words else "*NONE, *ALL or " + "any of " * (len(members) > 1)
    return Allowed(start + listed(members, "and"), words)


_BY_FIELD = {name: Key.of(name) for name in Definition.model_fields}
KEYS = {key.keyword: key for key in _BY_FIELD.values()}
KEYWORDS = {synonym: key.keyword for key in KEYS.values() for synonym in key.keywords}
EVENT_KEYS = [key for key in KEYS.values() if "*NONE" in key.words]


def keyword_of(written: str) -> str:
    """The standard spelling of a key as it was written, whether or not there is such a key."""
    word = written.strip().lower()
    return KEYWORDS.get(word, word)


def default_settings(type_: str) -> dict[str, object]:
    return Definition.model_validate({"dfn": "_", "type": type_}).settings()
