"""A JSON Schema of a definition's file, for editors. It accepts all that pex does, and catches the usual mistakes."""

import re
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from pex.definition import forms, pattern_forms
from pex.definition.keys import KEYS, STATS, SYNONYMS, TYPES, Key
from pex.definition.model import Definition
from pex.definition.settings import default_settings
from pex.library import NAME

Schema = dict[str, Any]

_PATTERN: Schema = {"type": "string", "pattern": r"\S"}
_NUMERAL: Schema = {"type": "string", "pattern": r"^\s*[-+]?[0-9_.]+([eE][-+]?[0-9_]+)?\s*$"}


def definition_schema() -> Schema:
    values = {keyword: _described(key) for keyword, key in KEYS.items()}
    references = {keyword: {"$ref": f"#/definitions/{keyword}"} for keyword in KEYS}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A pex definition",
        **_table(references),
        "minProperties": 1,
        "allOf": [_keys_of(type_) for type_ in TYPES],
        "definitions": values,
    }


def _table(values: dict[str, Schema]) -> Schema:
    """An editor offers the keys of `properties`. The patterns let in their other spellings."""
    return {
        "type": "object",
        "properties": values,
        "patternProperties": {_key(keyword): value for keyword, value in values.items()},
        "additionalProperties": False,
    }


def _keys_of(type_: str) -> Schema:
    is_type: Schema = {"patternProperties": {_key("type"): _special([type_])}}
    if type_ != STATS:
        is_type["not"] = {"patternProperties": {_key("type"): False}}  # The key must be there.
    useless = {_key(key.keyword): False for key in KEYS.values() if type_ not in key.types}
    return {"if": is_type, "then": {"patternProperties": useless}}


def _described(key: Key) -> Schema:
    described = {"description": f"{key.purpose}: {key.form.allowed}.{key.only_for}", **_value(key)}
    if key.keyword not in ("dfn", "maxstg"):  # Their defaults depend on the file's name and the type.
        described["default"] = default_settings("A", key.types[0])[key.keyword]
    return described


def _value(key: Key) -> Schema:
    rules = next(field.metadata for field in fields(Definition) if field.name == key.attribute)
    names = {"ge": "minimum", "le": "maximum", "max_length": "maxLength"}
    limits = {names[rule]: limit for rule, limit in rules.items()}
    match form := key.form:
        case forms.Name():
            return {"type": ["string", "integer"], "pattern": rf"^\s*{NAME.pattern}\s*$"}
        case forms.Text():
            return {"type": "string", **limits}
        case forms.Choice():
            return _special(form.meanings)
        case forms.Switch():
            offered, others = [form.write(True), form.write(False)], [True, False] * form.starred
            return {"anyOf": [{"enum": offered}, {"enum": [*others, 0, 1]}, _spelled([*form.ON, *form.OFF])]}
        case forms.Number():
            return {"anyOf": [{"type": "integer" if form.whole else "number", **limits}, _NUMERAL]}
        case forms.Events():
            synonyms = [word for word, event in form.SYNONYMS.items() if event in form.events]
            return _one_or_list(_specials(["*NONE", "*ALL", *form.meanings], synonyms))
        case forms.Choices():
            return _one_or_list(_specials(list(form.meanings), []))
        case pattern_forms.Programs():
            pane = {"anyOf": [{"type": "integer", "minimum": 1, "maximum": pattern_forms.MAX_PANE}, _NUMERAL]}
            return _one_or_list(_code({"pane": pane}))
        case pattern_forms.Trigger():
            return _one_or_list(_code({}), most=1)
        case _:
            return _one_or_list({"type": "string", "pattern": r"^\s*[^,\s][^,]*$"})


def _code(more: dict[str, Schema]) -> Schema:
    return {"anyOf": [_PATTERN, _table(dict.fromkeys(("program", "module", "procedure"), _PATTERN) | more)]}


def _one_or_list(entry: Schema, most: int = forms.MAX_ENTRIES) -> Schema:
    return {"anyOf": [entry, {"type": "array", "items": entry, "maxItems": most}]}


def _special(words: Iterable[str]) -> Schema:
    return {"anyOf": [{"enum": list(words)}, _spelled(words)]}


def _spelled(words: Iterable[str]) -> Schema:
    return {"type": "string", "pattern": rf"^\s*\*?{_any_case(words)}\s*$"}


def _specials(words: list[str], synonyms: list[str]) -> Schema:
    """One string may list several."""
    pattern = rf"^[\s,]*(\*?{_any_case([*words, *synonyms])}([\s,]+|$))*$"
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": pattern}]}


def _key(keyword: str) -> str:
    return rf"^\s*{_any_case([keyword, *(word for word, meant in SYNONYMS.items() if meant == keyword)])}\s*$"


def _any_case(words: Iterable[str]) -> str:
    """A schema's patterns take no flags."""
    choices = "|".join(word.removeprefix("*").upper() for word in words)
    return "(" + re.sub("[A-Z]", lambda letter: f"[{letter[0]}{letter[0].lower()}]", choices) + ")"
