"""The pydantic model of a definition: what a session is to collect. Each key is a field, with its keyword as alias."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError, ValidationInfo, field_validator, model_validator

from pex.definition import events as families
from pex.definition.pattern_types import Jobs, Programs, Threads, Trigger
from pex.definition.selection import JobPattern, ProgramPattern
from pex.definition.spelling import listed, shown
from pex.definition.value_types import (
    Choice,
    Choices,
    Events,
    Name,
    Number,
    Switch,
    Text,
    ValueType,
    WholeNumber,
    refusal,
)

TYPES = STATS, PROFILE, TRACE = "*STATS", "*PROFILE", "*TRACE"
_TRACE_STORAGE_KB = 500_000

_Names = tuple[str, ...]
_YesNo = Annotated[bool, Switch("*YES", "*NO")]
_TrueFalse = Annotated[bool, Switch("true", "false")]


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

    name: Annotated[str, Name()] = _key("dfn", ..., "The definition's name")
    text: Annotated[str, Text(1000)] = _key("text", "", "A description")
    type: Annotated[Literal["*STATS", "*PROFILE", "*TRACE"], Choice([*TYPES])] = _key("type", STATS, "What to collect")
    jobs: Annotated[tuple[JobPattern, ...], Jobs()] = _key("job", (), "Which processes")
    threads: Annotated[_Names, Threads()] = _key("task tasks", (), "Which threads")
    programs: Annotated[tuple[ProgramPattern, ...], Programs()] = _key("pgm", (), "Which code")
    trigger: Annotated[ProgramPattern | None, Trigger()] = _key("trigger", None, "Collect only under this procedure")
    hierarchical: Annotated[bool, Choice({"*FLAT": False, "*HIER": True})] = _key(
        "dtaorg", False, "A list or a call tree", STATS
    )
    merge_jobs: _YesNo = _key("mrgjob", True, "Add up the jobs' figures")
    builtins: _TrueFalse = _key("builtins", False, "Count Python's C functions too", STATS, TRACE)
    whole_stacks: Annotated[bool, Choice({"*PGM": False, "*JOB": True})] = _key(
        "prftype", False, "Counters or whole stacks", PROFILE
    )
    interval_ms: Annotated[float, Number("milliseconds from {} to {}", 0.1, 200)] = _key(
        "interval", 1.0, "Time between samples", PROFILE, TRACE
    )
    system_calls: _TrueFalse = _key("svc", False, "Count system calls", PROFILE)
    embed_source: _TrueFalse = _key("source", True, "Keep the sampled procedures' text", PROFILE)
    min_cpu_percent: Annotated[float, Number("a percentage from {} to {}", 0, 100)] = _key(
        "mincpu", 5.0, "The least share of a program that is indexed", PROFILE
    )
    max_storage_kb: Annotated[int, WholeNumber("a whole number of KB from {} to {} (16 GB)", 64, 2**24)] = _key(
        "maxstg", 100_000, "Storage for the session"
    )
    wrap: Annotated[bool, Choice({"*STOPTRC": False, "*WRAP": True})] = _key(
        "trcfull", False, "When storage is full", TRACE
    )
    categories: Annotated[_Names, Choices([*families.CATEGORIES])] = _key("trctype", (), "Categories of events", TRACE)
    select_events: _YesNo = _key("sltevt", False, "Select events one by one", TRACE)
    base_events: Annotated[_Names, Events(families.BASE, sample="sample")] = _key(
        "basevt", (), "Job, thread and sample events", TRACE
    )
    program_events: Annotated[_Names, Events(families.PROGRAM)] = _key("pgmevt", (), "Procedure events", TRACE)
    storage_events: Annotated[_Names, Events(families.STORAGE, allocate="alloc", resize="alloc")] = _key(
        "stgevt", (), "Heap events", TRACE
    )
    disk_events: Annotated[_Names, Events(families.DISK)] = _key("dskevt", (), "File events", TRACE)
    fault_events: Annotated[_Names, Events(families.FAULT)] = _key("faultevt", (), "Page faults", TRACE)
    lock_events: Annotated[_Names, Events(families.LOCK)] = _key("syncevt", (), "Lock events", TRACE)
    network_events: Annotated[_Names, Events(families.NETWORK)] = _key("cmnevt", (), "Network events", TRACE)
    journal_events: Annotated[_Names, Events(families.JOURNAL)] = _key("jrnevt", (), "Database commits", TRACE)
    java_events: Annotated[_Names, Events(families.JAVA)] = _key("jvaevt", (), "Java events", TRACE)

    @property
    def keeps_paths(self) -> bool:
        """Whether call paths are kept. A trace keeps them, as they are its events' call stacks."""
        return self.hierarchical or self.type == TRACE

    @property
    def takes_samples(self) -> bool:
        return self.type == PROFILE or "sample" in self.events

    @property
    def uses_hooks(self) -> bool:
        """Sampling alone needs no hooks, so the agent is then not injected into a running job."""
        return self.type != PROFILE and self.events != {"sample"}

    @cached_property
    def events(self) -> frozenset[str]:
        """The events that a trace records, whether selected by category or one by one. Java's are not among them."""
        groups = [families.CATEGORIES[category] for category in self.categories]
        groups += [getattr(self, key.field) for key in EVENT_KEYS if key.field != "java_events"]
        return frozenset().union(*groups)

    def settings(self) -> dict[str, object]:
        """Each keyword that the type uses, with its value or default in the standard spelling."""
        return self.model_dump(by_alias=True, include={key.field for key in KEYS.values() if self.type in key.types})

    @field_validator("*", mode="before")
    @classmethod
    def _suits_type(cls, given: object, info: ValidationInfo) -> object:
        type_, types = info.data.get("type"), _BY_FIELD[str(info.field_name)].types
        if type_ and type_ not in types:
            advice = f"Remove it, or use type {listed(types)}."
            raise refusal(f"a {type_} definition has no use for it (given {shown(given)}). {advice}")
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        """Fills in the defaults that differ for a trace, and refuses keys that conflict."""
        selecting = [key.keyword for key in EVENT_KEYS if getattr(self, key.field)]
        if self.type == TRACE:
            categories = ("*SLTEVT",) if selecting else ("*CALLRTN",)
            defaults = {"max_storage_kb": _TRACE_STORAGE_KB, "categories": categories, "select_events": bool(selecting)}
            vars(self).update({name: defaults[name] for name in defaults.keys() - self.model_fields_set})
        errors: list[Any] = [{"type": refusal(text), "loc": (keyword,)} for keyword, text in self._conflicts(selecting)]
        if errors:
            raise ValidationError.from_exception_data("Definition", errors)
        return self

    def _conflicts(self, selecting: list[str]) -> Iterator[tuple[str, str]]:
        """The keys that are valid alone, but that the others leave with no effect, each with a message."""
        panes = [pattern.pane for pattern in self.programs if pattern.pane]
        if panes and (self.type != PROFILE or self.whole_stacks):
            yield "pgm", f"pane = {panes[0]} has no use here. Remove it, or use type *PROFILE with prftype *PGM."
        if self.type != TRACE:
            return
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
    value_type: ValueType
    annotation: object

    @classmethod
    def of(cls, name: str) -> "Key":
        info: Any = Definition.model_fields[name]
        keywords, types = info.validation_alias.choices, info.json_schema_extra["types"]
        value_type, annotation = info.metadata[0], info.rebuild_annotation()
        return cls(info.alias, keywords, name, info.default, info.description, types, value_type, annotation)

    @property
    def only_for(self) -> str:
        """A sentence that names the key's types, with a blank before it. Empty if every type uses the key."""
        return "" if len(self.types) == len(TYPES) else f" For {listed(self.types, 'and')}."


_BY_FIELD = {name: Key.of(name) for name in Definition.model_fields}
KEYS = {key.keyword: key for key in _BY_FIELD.values()}
KEYWORDS = {synonym: key.keyword for key in KEYS.values() for synonym in key.keywords}
EVENT_KEYS = [key for key in KEYS.values() if isinstance(key.value_type, Events)]


def keyword_of(written: str) -> str:
    """The standard spelling of a key as it was written, whether or not there is such a key."""
    word = written.strip().lower()
    return KEYWORDS.get(word, word)


def default_settings(type_: str) -> dict[str, object]:
    return Definition.model_validate({"dfn": "_", "type": type_}).settings()
