"""Validating settings (keys with values, from a file or a command), and telling the user where each error lies."""

from collections.abc import Callable, Mapping

from pydantic import ValidationError

from pex.definition.model import KEYS, STATS, TYPES, Definition, keyword_of
from pex.definition.spelling import is_special, key_literal, listed, shortened, suggestion
from pex.model.errors import PexError

_MAX_ERRORS = 10
_LIKELY_MEANT = {"description": "text", "thread": "task", "program": "pgm"} | {
    key.field: key.keyword for key in KEYS.values()
}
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
        for each in error.errors():
            messages[spellings[str(each["loc"][0])]] = None if each["type"] == "extra_forbidden" else each["msg"]

    wrong = [written for written in settings if written in messages]
    lines = [
        f"{locate(key)}: {shortened(key_literal(key))}: {messages[key] or _no_such_key(key, settings)}"
        for key in wrong[:_MAX_ERRORS]
    ]
    raise PexError("\n".join(lines + ["There are more problems than these."] * (len(wrong) > _MAX_ERRORS)))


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
