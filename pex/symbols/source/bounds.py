"""A native procedure's first and last lines, from its text and the lines that are known to be in it."""

import re

_FARTHEST_HEADING = 60
_ENDS = re.compile(r"\}|end\s*($|!|\(|subroutine|function|program|procedure)", re.IGNORECASE)
_ARGUMENTS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]")
_COMMENT = re.compile(r"\s*(//|/\*|\*\s|!)")


def cobol_bounds(text: list[str], first: int, last: int) -> tuple[int, int]:
    """Extends the bounds to the end of the last statement's sentence."""
    ends = (
        number for number in range(last, min(last + 20, len(text)) + 1) if text[number - 1][:72].rstrip().endswith(".")
    )
    return first, next(ends, last)


def native_bounds(text: list[str], procedure: str, first: int, last: int) -> tuple[int, int]:
    """Debug data has only the lines that became code. The heading is the nearest line above with the procedure's name,
    and the end is the first closing line that is indented no further."""
    heading = _heading(text, procedure, first)
    if heading is None:
        return first, last
    if last == heading and text[last - 1].partition("//")[0].rstrip().endswith(("}", "};")):
        return heading, last
    depth = _indent(text[heading - 1])
    for number in range(last, len(text) + 1):
        line = text[number - 1]
        if _indent(line) <= depth and _ENDS.match(line.lstrip()):
            return heading, number
    return heading, last


def _heading(text: list[str], procedure: str, first: int) -> int | None:
    count = 1
    while count:
        procedure, count = _ARGUMENTS.subn("", procedure)
    words = [word for word in re.findall(r"\w+", procedure) if word != "const"]
    if not words:
        return None
    name = "operator" if "operator" in words else "program" if words[-1] == "MAIN__" else words[-1].rstrip("_")
    named = re.compile(rf"\b{name}_*\b", re.IGNORECASE)
    for number in range(first, max(first - _FARTHEST_HEADING, 0), -1):
        line = text[number - 1]
        if named.search(line) and not _COMMENT.match(line) and not line.rstrip().endswith(";"):
            return number
        if number < first and line.startswith("}"):
            break
    return None


def _indent(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())
