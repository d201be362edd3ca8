"""The JSON Schema of a definition's file, for editors. It accepts all that pex does, and catches the usual mistakes."""

from pex.definition.model import KEYS, STATS, TYPES, Definition, default_settings
from pex.definition.value_types import Schema, table_schema, whole_word


def definition_schema() -> Schema:
    """pydantic's schema of the fields, with what it cannot express: keys in any case, and the keys of each type."""
    fields = Definition.model_json_schema()["properties"]
    for keyword, key in KEYS.items():
        fields[keyword] = {
            "description": f"{key.description}: {key.value_type.allowed}.{key.only_for}",
            **{name: value for name, value in fields[keyword].items() if name not in ("description", "title", "types")},
            "default": default_settings(key.types[0])[keyword],
        }
    del fields["dfn"]["default"], fields["maxstg"]["default"]  # They depend on the file's name and on the type.
    references = {keyword: {"$ref": f"#/definitions/{keyword}"} for keyword in KEYS}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A pex definition",
        **table_schema(references, {whole_word(key.keywords): references[key.keyword] for key in KEYS.values()}),
        "minProperties": 1,
        "allOf": [_forbid_other_keys(type_) for type_ in TYPES],
        "definitions": fields,
    }


def _forbid_other_keys(type_: str) -> Schema:
    type_key = whole_word(["type"])
    is_type: Schema = {"patternProperties": {type_key: {"type": "string", "pattern": whole_word([type_], r"\*?")}}}
    if type_ != STATS:
        is_type["not"] = {"patternProperties": {type_key: False}}  # Only *STATS holds when there is no `type` key.
    unused = {whole_word(key.keywords): False for key in KEYS.values() if type_ not in key.types}
    return {"if": is_type, "then": {"patternProperties": unused}}
