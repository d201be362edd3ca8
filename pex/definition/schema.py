"""The JSON Schema of a definition's file, for editors. It accepts all that pex does, and catches the usual mistakes."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic.json_schema import JsonSchemaValue as Schema

from pex.definition.model import KEYS, STATS, TYPES, Definition, default_settings
from pex.definition.value_types import SYNONYMS

_REPLACED = ("title", "types", "description", "default")
_NUMERAL = {"type": "string", "pattern": r"^\s*[-+]?[0-9_.]+([eE][-+]?[0-9_]+)?\s*$"}


class _AsWritten(GenerateJsonSchema):
    """Widens pydantic's schema of each type by the other spellings that its validators let in."""

    def literal_schema(self, schema: Any) -> Schema:
        return {"anyOf": [super().literal_schema(schema), _word(_spellings(schema["expected"]))]}

    def bool_schema(self, schema: Any) -> Schema:
        switches = [word for word, meaning in SYNONYMS.items() if isinstance(meaning, bool)]
        return {"anyOf": [super().bool_schema(schema), {"enum": ["*YES", "*NO", 0, 1]}, _word(switches)]}

    def int_schema(self, schema: Any) -> Schema:
        return {"anyOf": [super().int_schema(schema), _NUMERAL]}

    def float_schema(self, schema: Any) -> Schema:
        return {"anyOf": [super().float_schema(schema), _NUMERAL]}

    def tuple_schema(self, schema: Any) -> Schema:
        array = super().tuple_schema(schema)
        if expected := schema["items_schema"][0].get("expected"):
            array["items"]["anyOf"][1]["pattern"] = rf"^[\s,]*(\*?{_any_case(_spellings(expected))}([\s,]+|$))*$"
        return {"anyOf": [array["items"], array]}

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])  # TOML has no null.

    def model_schema(self, schema: Any) -> Schema:
        """An editor offers the keys of `properties`, and `patternProperties` lets in their other spellings."""
        table = super().model_schema(schema)
        if schema["cls"] is Definition:
            return table
        table["properties"].get("pane", {}).pop("default", None)  # 0 stands for no pane, and cannot be written.
        table["patternProperties"] = {_key([key]): value for key, value in table["properties"].items()}
        return {"anyOf": [{"type": "string", "pattern": r"\S"}, table]}


def definition_schema() -> Schema:
    generated = Definition.model_json_schema(ref_template="#/definitions/{model}", schema_generator=_AsWritten)
    fields = generated["properties"]
    for keyword, key in KEYS.items():
        field = {name: value for name, value in fields[keyword].items() if name not in _REPLACED}
        other_forms = {
            "trigger": {"type": "array", "items": field, "maxItems": 1},
            "requests": {"enum": [True, False, 0, 1]},
        }
        fields[keyword] = {
            **({"anyOf": [field, other_forms[keyword]]} if keyword in other_forms else field),
            "description": f"{key.description}: {key.allowed}.{key.only_for}",
            "default": default_settings(key.types[0])[keyword],
        }
    del fields["dfn"]["default"], fields["maxstg"]["default"]  # They depend on the file's name and on the type.
    references = {keyword: {"$ref": f"#/definitions/{keyword}"} for keyword in KEYS}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A pex definition",
        "type": "object",
        "properties": references,
        "patternProperties": {_key(key.keywords): references[key.keyword] for key in KEYS.values()},
        "additionalProperties": False,
        "minProperties": 1,
        "allOf": [_forbid_other_keys(type_) for type_ in TYPES],
        "definitions": fields | generated["$defs"],
    }


def _forbid_other_keys(type_: str) -> Schema:
    is_type: Schema = {"patternProperties": {_key(["type"]): _word([type_])}}
    if type_ != STATS:
        is_type["not"] = {"patternProperties": {_key(["type"]): False}}  # Only *STATS holds with no `type` key.
    unused = {_key(key.keywords): False for key in KEYS.values() if type_ not in key.types}
    return {"if": is_type, "then": {"patternProperties": unused}}


def _spellings(words: Sequence[str]) -> list[str]:
    return [*words, *(synonym for synonym, meaning in SYNONYMS.items() if meaning in words)]


def _key(words: Iterable[str]) -> str:
    return rf"^\s*{_any_case(words)}\s*$"


def _word(words: Iterable[str]) -> Schema:
    return {"type": "string", "pattern": rf"^\s*\*?{_any_case(words)}\s*$"}


def _any_case(words: Iterable[str]) -> str:
    """A regular expression for any of the words, in any case and without its star. JSON Schema allows no flags."""
    choices = "|".join(word.removeprefix("*").upper() for word in words)
    return "(" + re.sub("[A-Z]", lambda letter: f"[{letter[0]}{letter[0].lower()}]", choices) + ")"
