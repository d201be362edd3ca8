"""The types of a definition's plain values. pydantic checks them, once the spellings that people use are normalized."""

import re
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

from pydantic import BeforeValidator, Field, GetPydanticSchema, PlainSerializer, StringConstraints, WithJsonSchema
from pydantic_core import PydanticCustomError, core_schema

from pex.definition.events import members
from pex.definition.spelling import shown, special
from pex.library import NAME

MAX_ENTRIES = 1000
SYNONYMS: dict[str, str | bool] = {
    **dict.fromkeys(("*YES", "*Y", "*TRUE", "*ON", "*1"), True),
    **dict.fromkeys(("*NO", "*N", "*FALSE", "*OFF", "*0"), False),
    "*SAMPLE": "*PMCO",
    "*ALLOCATE": "*ALLOC",
    "*RESIZE": "*ALLOC",
}
"""Special values that are accepted wherever their meaning is."""

_T = TypeVar("_T")
_SIZE = re.compile(
    r"(?P<number>\d{1,3}([,_]\d{3}){1,3}|\d{1,12}|\d{0,12}\.\d{1,12}(?=\s*[KMG]))\s*((?P<unit>[KMG])(i?B)?|B|bytes)?",
    re.IGNORECASE | re.ASCII,
)


class Allowed(NamedTuple):
    """What messages and help say of a value's type. A Literal needs none."""

    text: str
    """Completes the sentence "Use ..."."""
    words: tuple[str, ...] = ()
    """The words that "Did you mean" may offer."""


def advice(text: str) -> ValueError:
    """An error whose text takes the place of "Use ...". That of a plain ValueError follows it."""
    return PydanticCustomError("advice", "{text}", {"text": text})


def entries(given: object) -> list[object]:
    """The entries of a list. A single value stands for a list of one."""
    return given if isinstance(given, list) else [given]


def words(given: object) -> list[object]:
    """Special values hold no blanks or commas, so one string may list several."""
    split = (entry.replace(",", " ").split() if isinstance(entry, str) else [entry] for entry in entries(given))
    return [word for some in split for word in some]


def _normalized(given: object) -> object:
    return SYNONYMS.get(special(given), special(given)) if isinstance(given, str) else given


def _name(given: object) -> object:
    """A name may be all digits, and so have no quotes."""
    return given.strip() if isinstance(given, str) else shown(given) if type(given) is int else given


def _number(given: object) -> float | None:
    if isinstance(given, bool) or not isinstance(given, int | float | str):
        return None
    try:
        return float(given)
    except (ValueError, OverflowError):
        raise ValueError("Write the number alone, with no unit and no comma.") from None


def _whole_number(given: object) -> float | None:
    if isinstance(given, str) and re.fullmatch(r"\s*\d{1,3}\.\d{3}\s*", given):
        raise ValueError("Leave out the point: it may or may not mark thousands.")
    return _number(given)


def _byte_interval(given: object) -> object:
    """false is 0, and true is 1: one sample in each byte misses no block."""
    if isinstance(given, str) and (size := _SIZE.fullmatch(given.strip())):
        return round(float(re.sub("[,_]", "", size["number"])) * 1024 ** " KMG".index((size["unit"] or " ").upper()))
    if isinstance(switch := _normalized(given), bool):
        return int(switch)
    return given if isinstance(given, int) else None


def _several(source: Any, handler: Any) -> Any:
    """A choice is kept in the order of its Literal, and with *ALL spelled out, so that equal choices compare equal."""
    family = members(offered := get_args(get_args(source)[0]))

    def in_order(chosen: tuple[str, ...]) -> tuple[str, ...]:
        if "*NONE" in chosen and len(set(chosen)) > 1:
            raise ValueError("*NONE stands alone.")
        return tuple(word for word in family if word in chosen or "*ALL" in chosen)

    def spelled(chosen: tuple[str, ...]) -> object:
        return "*ALL" if chosen == family != offered else list(chosen) or "*NONE"

    listed = {**handler(source), "min_length": int("*NONE" not in offered), "max_length": MAX_ENTRIES}
    normalized = core_schema.no_info_before_validator_function(lambda given: [*map(_normalized, words(given))], listed)
    serializer = core_schema.plain_serializer_function_ser_schema(spelled)
    return core_schema.no_info_after_validator_function(in_order, normalized, serialization=serializer)


Special = Annotated[_T, BeforeValidator(_normalized)]
"""One of a Literal's special values, in any case and with or without its star."""
Specials = Annotated[tuple[_T, ...], GetPydanticSchema(_several)]

# Some keys are written as IBM's *YES and some as TOML's true, and every one accepts both.
YesNo = Annotated[
    Special[bool], PlainSerializer(lambda on: "*YES" if on else "*NO"), Allowed("*YES or *NO", ("*YES", "*NO"))
]
TrueFalse = Annotated[Special[bool], Allowed("true or false", ("true", "false"))]

Number = Annotated[_T, BeforeValidator(_number), PlainSerializer(lambda value: value if value % 1 else int(value))]
WholeNumber = Annotated[_T, BeforeValidator(_whole_number)]
ByteInterval = Annotated[
    int,
    Field(ge=0, le=2**30),
    BeforeValidator(_byte_interval),
    PlainSerializer(lambda size: size if size > 1 else bool(size)),
    WithJsonSchema({"type": ["boolean", "integer", "string"], "minimum": 0, "maximum": 2**30}),
    Allowed(
        'false, true, or the mean bytes between samples, up to 1 GB, such as 524288 or "512 KB"', ("true", "false")
    ),
]
Text = Annotated[str, Field(max_length=1000), Allowed("text in quotes, of up to 1000 characters")]
Name = Annotated[
    str,
    StringConstraints(pattern=f"^{NAME.pattern}$", to_upper=True),
    BeforeValidator(_name),
    WithJsonSchema({"type": ["string", "integer"], "pattern": rf"^\s*{NAME.pattern}\s*$"}),
    Allowed("a name of up to 64 letters, digits and _ $ # @ . -, with no . or - first"),
]
