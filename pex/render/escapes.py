"""Keeps a name from a profiled program as mere text in CSV, JSON and Markdown."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from pex.render.text import printable

_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[=+\-@＝＋－＠])""")
"""Where the decimal mark is a comma, a spreadsheet starts a new cell at each semicolon."""
_NOT_FOR_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUP = re.compile(r"[&<>\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


@lru_cache(maxsize=1 << 16, typed=True)
def csv_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, bool):
        return str(value).lower()
    return _FORMULA.sub("'", printable(value)) if isinstance(value, str) else value


def csv_lines(rows: Iterable[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def json_text(value: Any) -> str:
    return _NOT_FOR_JSON.sub(_json_escape, _ENCODER.encode(value))


def _json_escape(found: re.Match[str]) -> str:
    """Strict parsers refuse a lone surrogate even as an escape, so it is spelled out as text."""
    char = found.group()
    return "\\" + printable(char) if char >= "\ud800" else f"\\u{ord(char):04x}"


def markdown_text(text: str) -> str:
    return _MARKUP.sub(lambda found: _ENTITIES.get(found.group(), "\\" + found.group()), printable(text))
