"""Shorter ways to show an SQL statement, as an ORM's is mostly a list of columns."""

import re

_QUOTED = re.compile(r'(["`])(\w+)\1')
_SELECTED = re.compile(r"\b(SELECT (?:DISTINCT )?)(?:(?! FROM ).){24,}(?= FROM )", re.IGNORECASE)
_INSERTED = re.compile(r"\((?:[\w?]+, ){3,}[\w?]+\)")
_QUALIFIER = re.compile(r"\b\w+\.(?=\w)")


def shorter_forms(statement: str) -> tuple[str, ...]:
    """The statement itself, and then ever shorter forms."""
    unquoted = _QUOTED.sub(r"\2", statement)
    without_lists = _INSERTED.sub("(…)", _SELECTED.sub(r"\1…", unquoted))
    return tuple(dict.fromkeys((statement, unquoted, without_lists, _QUALIFIER.sub("", without_lists))))
