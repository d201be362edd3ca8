"""Holding a definition's attributes to the model's types and limits. Only this module needs pydantic."""

from collections.abc import Mapping

from pydantic import TypeAdapter, ValidationError

from pex.definition.model import Definition

_MODEL = TypeAdapter(Definition)


def refused_attributes(values: Mapping[str, object]) -> set[str]:
    try:
        _MODEL.validate_python(values)
    except ValidationError as error:
        return {str(detail["loc"][0]) for detail in error.errors()}
    return set()
