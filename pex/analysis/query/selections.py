"""What a collection's definition left out of it, or added to it."""

from contextlib import suppress

import tomli

_NARROWING_KEYS = ("job", "task", "pgm", "trigger")


def narrowing_keys(definition_text: str) -> list[str]:
    with suppress(tomli.TOMLDecodeError):
        settings = tomli.loads(definition_text)
        return [key for key in _NARROWING_KEYS if settings.get(key, []) not in ("*ALL", "*NONE", ["*ALL"], [])]
    return []


def has_setting(definition_text: str, key: str) -> bool:
    with suppress(tomli.TOMLDecodeError):
        return bool(tomli.loads(definition_text).get(key))
    return False
