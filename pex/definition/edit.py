"""Changing some keys of a definition's TOML, and keeping its comments and formatting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import tomlkit
from tomlkit.exceptions import TOMLKitError

from pex.definition.model import EVENT_KEYS, KEYS, STATS, Definition, keyword_of
from pex.definition.spelling import is_special, literal, shown, suggestion
from pex.definition.toml import check_size, locate, parse
from pex.definition.validation import from_settings, type_of
from pex.model.errors import PexError


@dataclass(frozen=True)
class Edited:
    text: str
    definition: Definition
    dropped: list[str]
    """Keywords that nobody asked to remove, but that the change left with no meaning."""


def edit(text: str, changes: Mapping[str, object], unset: Sequence[str], *, origin: str, name: str) -> Edited:
    """`changes` maps keywords to values as a person gave them. The result is valid, though `text` need not be."""
    before = parse(text, origin=origin)
    removed = _removed(unset, before, changes)
    untouched = {key: value for key, value in before.items() if keyword_of(key) not in {*removed, *changes}}
    dropped = _outdated(untouched, changes, before)
    kept = {key: value for key, value in untouched.items() if key not in dropped}
    if not kept and not changes:
        changes = {"type": STATS}  # A file with no key at all is not a definition.
    definition = from_settings(
        {**changes, **kept},
        default_name=name,
        locate=lambda key: locate(key, text, origin) if key in kept else name,
    )
    values = {keyword: value for keyword, value in definition.settings().items() if keyword in changes}
    try:
        text = _rewritten(text, kept, values)
    except TOMLKitError as error:
        raise PexError(f"Cannot edit {origin}: {error}. Change it in an editor.") from error
    check_size(text, origin=name)
    return Edited(text, definition, [keyword_of(key) for key in dropped])


def _removed(unset: Sequence[str], before: Mapping[str, object], changes: Mapping[str, object]) -> set[str]:
    """The keywords to unset. An unknown key can be unset if the file has it, so that a misspelt one can go."""
    known = {*KEYS, *map(keyword_of, before)}
    for key in unset:
        if keyword_of(key) not in known:
            hint = suggestion(key, KEYS) or " `pex define --help` lists the keys."
            raise PexError(f"Cannot unset {shown(key)}: there is no such key.{hint}")
        if keyword_of(key) in changes:
            raise PexError(f"{keyword_of(key)} is both set and unset. Give one of the two.")
    return set(map(keyword_of, unset))


def _outdated(
    untouched: Mapping[str, object], changes: Mapping[str, object], before: Mapping[str, object]
) -> list[str]:
    """The keys to drop: the old type's own if the type changes, and sltevt = *NO once events are named."""
    type_ = type_of({**changes, **untouched})
    names_events = any(key.keyword in changes for key in EVENT_KEYS)
    outdated = []
    for spelling, value in untouched.items():
        if (key := KEYS.get(keyword_of(spelling))) is None:
            continue
        is_unused = type_ not in (None, type_of(before)) and type_ not in key.types
        if is_unused or (key.keyword == "sltevt" and names_events and (value is False or is_special(value, "*NO"))):
            outdated.append(spelling)
    return outdated


def _rewritten(text: str, kept: Mapping[str, object], values: Mapping[str, object]) -> str:
    document = tomlkit.parse(text if text.endswith("\n") or not text else text + "\n")
    pending = {keyword: tomlkit.value(literal(value)) for keyword, value in values.items()}
    for spelling in [spelling for spelling in document if spelling not in kept]:
        if keyword_of(spelling) in pending:
            document[spelling] = pending.pop(keyword_of(spelling))
        else:
            del document[spelling]
    document.update(pending)
    return document.as_string()
