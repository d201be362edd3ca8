"""Validating settings (keys with values, from a file or a command), and telling the user where each error lies."""

from collections.abc import Callable, Mapping

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pex.definition.model import KEYS, STATS, TYPES, Definition, Key, keyword_of
from pex.definition.selection import PANE, ProgramEntry, ProgramPattern
from pex.definition.spelling import is_special, key_literal, listed, shortened, shown, suggestion
from pex.definition.value_types import MAX_ENTRIES, entries, words
from pex.model.errors import PexError

_MAX_ERRORS = 10
_LIKELY_MEANT = {key.field: key.keyword for key in KEYS.values()}
_LIKELY_MEANT |= {"description": "text", "thread": "task", "program": "pgm"}
_LIKELY_MEANT |= {"hierarchical": "dtaorg", "whole_stacks": "prftype", "wrap": "trcfull"}
"""Plain words that are not keys, and the keys that a message suggests for them."""


def from_settings(settings: Mapping[str, object], *, default_name: str, locate: Callable[[str], str]) -> Definition:
    """Raises one PexError with a line for each error. `locate` says where a key, as written, came from."""
    spellings = {keyword_of(written): written for written in reversed(list(settings))}  # The first spelling wins.
    messages: dict[str, str | None] = {
        written: f"this is the same key as {key_literal(first)}, which is already set. Keep one of them."
        for written in settings
        if keyword_of(written) in KEYS and (first := spellings[keyword_of(written)]) != written
    }
    values = {keyword: settings[written] for keyword, written in spellings.items()}
    try:
        definition = Definition.model_validate({"dfn": default_name, **values})
        if not messages:
            return definition
    except ValidationError as error:
        for each in reversed(error.errors()):  # A key's first error wins.
            key = KEYS.get(keyword := str(each["loc"][0]))
            messages[spellings[keyword]] = key and _explained(each, key, values[keyword])

    wrong = [written for written in settings if written in messages]
    lines = [
        f"{locate(key)}: {shortened(key_literal(key))}: {messages[key] or _no_such_key(key, settings)}"
        for key in wrong[:_MAX_ERRORS]
    ]
    raise PexError("\n".join(lines + ["There are more problems than these."] * (len(wrong) > _MAX_ERRORS)))


def mistake_in(key: Key, given: object) -> str | None:
    """The message for a value that the key could have in no definition."""
    try:
        Definition.model_validate({"dfn": "_", "type": key.types[0], key.keyword: given})
    except ValidationError as error:
        return next((_explained(each, key, given) for each in error.errors() if each["type"] != "refusal"), None)
    return None


def _explained(error: ErrorDetails, key: Key, given: object) -> str:
    """pydantic's error in pex's words. It quotes the value, or the entry at fault, as that was written."""
    allowed, hint, path = key.allowed, "", error["loc"][1:]
    if path and isinstance(path[0], int):
        given = (words if key.words else entries)(given)[path[0]]
    match error["type"]:
        case "refusal":
            return error["msg"]
        case "advice":
            return f"{shown(given)} is not allowed. {error['msg']}"
        case "too_long" if not path:
            count = error["ctx"]["actual_length"]
            return f"{shown(given)} is not allowed. It has {count} entries. Use at most {MAX_ENTRIES}."
        case "extra_forbidden":
            keys = (ProgramEntry if key.takes_list else ProgramPattern).model_fields
            hint = suggestion(str(path[-1]), keys) or " The definition's own keys go above the first [[table]]."
            return f"{shown(path[-1])} is not allowed. The keys of this table are {listed(keys, 'and')}.{hint}"
        case "value_error":
            hint = f" {error['ctx']['error']}".rstrip()
        case _ if isinstance(given, str):
            hint = suggestion(given, key.words)
    if "pane" in path and isinstance(given, dict):
        allowed, given = PANE.text, next(value for name, value in given.items() if keyword_of(name) == "pane")
    return f"{shown(given)} is not allowed. Use {allowed}.{hint}"


def type_of(settings: Mapping[str, object]) -> str | None:
    """The type that the settings ask for, or None if it is not valid."""
    given = next((value for written, value in settings.items() if keyword_of(written) == "type"), STATS)
    return next((type_ for type_ in TYPES if is_special(given, type_)), None)


def _no_such_key(written: str, settings: Mapping[str, object]) -> str:
    keyword, type_ = keyword_of(written), type_of(settings)
    keywords = [key.keyword for key in KEYS.values() if type_ is None or type_ in key.types]
    hint = suggestion(_LIKELY_MEANT.get(keyword, keyword), KEYS)
    if not hint and isinstance(settings[written], dict):
        hint = " They stand at the top of the file, under no [heading]."
    kind = f"a {type_}" if type_ else "a"
    return f"there is no such key. The keys of {kind} definition are {listed(keywords, 'and')}.{hint}"
