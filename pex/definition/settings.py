"""Between a Definition and its settings: keywords with values, whichever file format or command line held them."""

from collections.abc import Callable, Iterator, Mapping

from pex.definition.forms import Refusal
from pex.definition.keys import EVENT_KEYS, KEYS, LIKELY_MEANT, PROFILE, STATS, TRACE, keyword_of
from pex.definition.model import Definition, with_trace_defaults
from pex.definition.spelling import key_literal, listed, shortened, shown, suggestion
from pex.model.errors import PexError

_MAX_PROBLEMS = 10

Problem = tuple[str, str]
"""A key as it was written, and what is wrong with it."""


def to_settings(definition: Definition) -> dict[str, object]:
    """Every key that the definition's type uses, defaults included."""
    return {
        key.keyword: key.form.write(getattr(definition, key.attribute))
        for key in KEYS.values()
        if definition.type in key.types
    }


def default_settings(name: str, type_: str) -> dict[str, object]:
    return to_settings(Definition(**with_trace_defaults({"name": name, "type": type_})))


def from_settings(
    settings: Mapping[str, object], *, default_name: str, locate: Callable[[str], str], is_validated: bool = False
) -> Definition:
    """Raises one PexError with a line for each problem. `locate` says where a key, as written, came from.

    Settings that have passed before are `is_validated`, and need not wait for pydantic to load.
    """
    problems: list[Problem] = []
    written: dict[str, str] = {}
    values: dict[str, object] = {"name": default_name}
    type_ = type_of(settings)
    for spelling, given in settings.items():
        keyword = keyword_of(spelling)
        if complaint := _misplaced(keyword, given, type_, written):
            problems.append((spelling, complaint))
            if len(problems) > _MAX_PROBLEMS:
                break
            continue
        written[keyword] = spelling
        try:
            values[KEYS[keyword].attribute] = KEYS[keyword].form.read(given)
        except Refusal as refusal:
            problems.append((spelling, str(refusal)))

    if not is_validated:
        from pex.definition.validation import refused_attributes

        refused = refused_attributes(values)
        for keyword, spelling in written.items():
            if KEYS[keyword].attribute in refused:
                problems.append((spelling, str(KEYS[keyword].form.refusal(settings[spelling]))))
    if not problems:
        definition = Definition(**with_trace_defaults(values))
        problems = [(written[keyword], complaint) for keyword, complaint in _conflicts(definition)]
        if not problems:
            return definition

    order = list(settings)
    problems.sort(key=lambda problem: order.index(problem[0]))
    lines = [f"{locate(spelling)}: {shortened(key_literal(spelling))}: {text}" for spelling, text in problems]
    if len(lines) > _MAX_PROBLEMS:
        lines[_MAX_PROBLEMS:] = ["There are more problems than these."]
    raise PexError("\n".join(lines))


def type_of(settings: Mapping[str, object]) -> str | None:
    """None if the type is not valid, and so cannot say which keys belong."""
    given = next((value for spelling, value in settings.items() if keyword_of(spelling) == "type"), STATS)
    try:
        return str(KEYS["type"].form.read(given))
    except Refusal:
        return None


def _misplaced(keyword: str, given: object, type_: str | None, written: Mapping[str, str]) -> str | None:
    if keyword not in KEYS:
        keywords = [key.keyword for key in KEYS.values() if type_ is None or type_ in key.types]
        hint = suggestion(LIKELY_MEANT.get(keyword, keyword), KEYS)
        if not hint and isinstance(given, dict):
            hint = " They stand at the top of the file, under no [heading]."
        kind = f"a {type_}" if type_ else "a"
        return f"there is no such key. The keys of {kind} definition are {listed(keywords, 'and')}.{hint}"
    if keyword in written:
        return f"this is the same key as {key_literal(written[keyword])}, which is already set. Keep one of them."
    if type_ is not None and type_ not in (types := KEYS[keyword].types):
        return f"a {type_} definition has no use for it (given {shown(given)}). Remove it, or use type {listed(types)}."
    return None


def _conflicts(definition: Definition) -> Iterator[tuple[str, str]]:
    """Keys that are valid one by one, but that the others would leave with no effect."""
    panes = [pattern.pane for pattern in definition.programs if pattern.pane]
    if panes and (definition.type != PROFILE or definition.whole_stacks):
        yield "pgm", f"pane = {panes[0]} has no use here. Remove it, or use type *PROFILE with prftype *PGM."
    if definition.type != TRACE:
        return
    selecting = [key.keyword for key in EVENT_KEYS if getattr(definition, key.attribute)]
    if selecting and not definition.select_events:
        yield "sltevt", f"*NO contradicts {listed(selecting, 'and')}. Use *YES, or leave sltevt out."
    if not selecting and not definition.events:
        keywords = listed(key.keyword for key in EVENT_KEYS)
        yield "trctype", f"*SLTEVT alone traces nothing. Add a category, or name events with {keywords}."
    if "sample" not in definition.events and definition.interval_ms != Definition.interval_ms:
        advice = "Remove it, or add *PRFDTA to trctype or *PMCO to basevt."
        yield "interval", f"{definition.interval_ms:g} has no use in a trace that takes no samples. {advice}"
