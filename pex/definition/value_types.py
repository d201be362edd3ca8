"""The types of a definition's values, as pydantic annotations: text, numbers, switches and IBM's special values."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter, ValidationError
from pydantic_core import PydanticCustomError, core_schema

from pex.definition.spelling import any_case, is_special, listed, shown, special, suggestion
from pex.library import NAME

MAX_ENTRIES = 1000

Schema = dict[str, Any]

adapter = cache(TypeAdapter[Any])
"""Validates, and describes, one annotated value outside the model."""


def refusal(message: str) -> ValueError:
    """An error whose message pydantic passes on as it is."""
    return PydanticCustomError("definition", "{message}", {"message": message})


def not_allowed(given: object, advice: str) -> ValueError:
    return refusal(f"{shown(given)} is not allowed. {advice}")


def validate(annotation: Any, given: object) -> Any:
    """Validates one value outside the model. Raises ValueError with the message for the user."""
    try:
        return adapter(annotation).validate_python(given)
    except ValidationError as error:
        raise refusal(error.errors()[0]["msg"]) from None


class ValueType:
    """Adds the spellings that people use, and pex's wording of an error, to pydantic's handling of a Python type."""

    allowed: str
    """Completes the sentence "Use ..."."""
    limits: Mapping[str, object] = {}
    """pydantic's constraints, such as `ge` and `max_length`."""
    takes_list = False

    def parse(self, given: object) -> object:
        """Converts a value as it was written. pydantic then checks the result's type and limits."""
        return given

    def serialize(self, value: Any) -> object:
        """The value's standard spelling."""
        return value

    def schema(self, plain: Schema) -> Schema:
        """The JSON Schema of what `parse` accepts, given pydantic's schema of the parsed value."""
        return plain

    def error(self, given: object, hint: str = "") -> ValueError:
        return not_allowed(given, f"Use {self.allowed}.{hint}")

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        def validator(given: object, check: core_schema.ValidatorFunctionWrapHandler) -> object:
            parsed = self.parse(given)
            try:
                return check(parsed)
            except ValueError:
                raise self.error(given) from None

        plain: Any = {**handler(source), **self.limits}
        serializer = core_schema.plain_serializer_function_ser_schema(self.serialize)
        return core_schema.no_info_wrap_validator_function(validator, plain, serialization=serializer)

    def __get_pydantic_json_schema__(self, core: core_schema.CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
        return self.schema(handler(core))


def entries(given: object) -> list[object]:
    """The entries of a list. A single value stands for a list of one."""
    if isinstance(given, list) and len(given) > MAX_ENTRIES:
        raise not_allowed(given, f"It has {len(given)} entries. Use at most {MAX_ENTRIES}.")
    return given if isinstance(given, list) else [given]


def entries_schema(entry: Schema, most: int = MAX_ENTRIES) -> Schema:
    return {"anyOf": [entry, {"type": "array", "items": entry, "maxItems": most}]}


def table_schema(properties: Mapping[str, Schema], patterns: Mapping[str, Schema]) -> Schema:
    """An editor offers the keys of `properties`. `patterns` lets in their other spellings."""
    return {"type": "object", "properties": properties, "patternProperties": patterns, "additionalProperties": False}


def whole_word(words: Iterable[str], prefix: str = "") -> str:
    """A JSON Schema pattern for any one of the words, in any case and with blanks around it."""
    return rf"^\s*{prefix}{any_case(words)}\s*$"


class Name(ValueType):
    allowed = "a name of up to 64 letters, digits and _ $ # @ . -, with no . or - first"
    limits = core_schema.str_schema(
        pattern=f"^{NAME.pattern}$", strip_whitespace=True, to_upper=True, coerce_numbers_to_str=True
    )

    def schema(self, plain: Schema) -> Schema:
        return {"type": ["string", "integer"], "pattern": rf"^\s*{NAME.pattern}\s*$"}


class Text(ValueType):
    def __init__(self, longest: int) -> None:
        self.allowed, self.limits = f"text in quotes, of up to {longest} characters", {"max_length": longest}


class Number(ValueType):
    def __init__(self, allowed: str, least: float, most: float) -> None:
        """`allowed` has a {} for each limit."""
        self.allowed, self.limits = allowed.format(least, most), {"ge": least, "le": most}

    def parse(self, given: object) -> float:
        if isinstance(given, bool) or not isinstance(given, int | float | str):
            raise self.error(given)
        try:
            return float(given)
        except (ValueError, OverflowError):
            raise self.error(given, " Write the number alone, with no unit and no comma.") from None

    def serialize(self, value: float) -> float:
        return int(value) if value == int(value) else value

    def schema(self, plain: Schema) -> Schema:
        return {"anyOf": [plain, {"type": "string", "pattern": r"^\s*[-+]?[0-9_.]+([eE][-+]?[0-9_]+)?\s*$"}]}


class WholeNumber(Number):
    def parse(self, given: object) -> float:
        if isinstance(given, str) and re.fullmatch(r"\s*\d{1,3}\.\d{3}\s*", given):
            raise self.error(given, " Leave out the point: it may or may not mark thousands.")
        return super().parse(given)


class Choice(ValueType):
    """One of a few special values, each of which stands for a value of the field."""

    def __init__(self, words: Mapping[str, object] | list[str], synonyms: Mapping[str, object] = {}) -> None:
        """Words in a list stand for themselves. Synonyms are accepted, but never offered or written."""
        self.meanings = words if isinstance(words, Mapping) else {word: word for word in words}
        self.accepted = {special(word): meaning for word, meaning in {**self.meanings, **synonyms}.items()}
        self.allowed = f"one or more of {listed(words, 'and')}" if self.takes_list else listed(words)

    def parse(self, given: object) -> object:
        if not isinstance(given, str):
            raise self.error(given)
        if special(given) not in self.accepted:
            raise self.error(given, suggestion(given, self.meanings))
        return self.accepted[special(given)]

    def serialize(self, value: Any) -> object:
        return next(word for word, meaning in self.meanings.items() if meaning == value)

    def schema(self, plain: Schema) -> Schema:
        offered = [self.serialize(meaning) for meaning in self.meanings.values()]
        return {"anyOf": [{"enum": offered}, {"type": "string", "pattern": whole_word(self.accepted, r"\*?")}]}


class Switch(Choice):
    """On or off. Some keys are written as IBM's *YES and some as TOML's true, so every one accepts both."""

    def __init__(self, on: str, off: str) -> None:
        synonyms = dict.fromkeys(("YES", "Y", "TRUE", "ON", "1"), True)
        super().__init__({on: True, off: False}, synonyms | dict.fromkeys(("NO", "N", "FALSE", "OFF", "0"), False))
        self.on = on

    def parse(self, given: object) -> object:
        return given if given in (True, False) else super().parse(given)

    def serialize(self, value: bool) -> object:
        return value if self.on == "true" else super().serialize(value)

    def schema(self, plain: Schema) -> Schema:
        return {"anyOf": [*super().schema(plain)["anyOf"], plain, {"enum": [0, 1]}]}


class Choices(Choice):
    """Any of a few special values. They hold no blanks or commas, so one string may list several."""

    takes_list = True

    def parse(self, given: object) -> object:
        if not (words := self.words(given)):
            raise self.error(given)
        chosen = set(map(super().parse, words))
        # The order is fixed so that equal choices compare equal.
        return [meaning for meaning in self.meanings.values() if meaning in chosen]

    def serialize(self, value: tuple[str, ...]) -> object:
        return [word for word, meaning in self.meanings.items() if meaning in value]

    def schema(self, plain: Schema) -> Schema:
        several = {"type": "string", "pattern": rf"^[\s,]*(\*?{any_case(self.accepted)}([\s,]+|$))*$"}
        return entries_schema({"anyOf": [{"enum": list(self.meanings)}, several]})

    def words(self, given: object) -> list[str]:
        words: list[str] = []
        for entry in entries(given):
            if not isinstance(entry, str):
                raise self.error(entry)
            words += entry.replace(",", " ").split()
        return words


class Events(Choices):
    """*NONE, *ALL or some of one family of trace events."""

    def __init__(self, events: tuple[str, ...], **synonyms: str) -> None:
        names = {"*PMCO" if event == "sample" else special(event): event for event in events}
        super().__init__({"*NONE": None, "*ALL": events, **names}, synonyms)
        self.events = events
        self.allowed = f"*NONE, *ALL or {'any of ' * (len(events) > 1)}{listed(names, 'and')}"

    def parse(self, given: object) -> object:
        words = self.words(given)
        if all(is_special(word, "*NONE") for word in words):
            return ()
        if any(is_special(word, "*NONE") for word in words):
            raise self.error(given, " *NONE stands alone.")
        chosen = super().parse(given)
        return self.events if any(is_special(word, "*ALL") for word in words) else chosen

    def serialize(self, value: tuple[str, ...]) -> object:
        return "*ALL" if value == self.events else super().serialize(value) or "*NONE"
