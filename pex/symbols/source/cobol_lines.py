"""From the lines of the C that GnuCOBOL generates back to COBOL's statements and paragraphs."""

import os.path
import re
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from pex.arch.current import decoding
from pex.arch.machine_code import ConstantStore, Function
from pex.symbols.dwarf.scope import Lines, Scope
from pex.symbols.elf.file import Elf
from pex.symbols.elf.plt import import_called

_GENERATED = re.compile(r"\.c(\.(l\d*\.)?h)?$")
_BUILD_DATE = re.compile(r'#define\s+COB_MODULE_FORMATTED_DATE\s+"(.+)"')
_COMMENT = re.compile(r"/\* Line: (\d+) +: (.+?) +: (.+) \*/")
_HEADING = re.compile(r"(Paragraph|Section|Entry) +(\S+)")
_HEADING_IN_SOURCE = re.compile(r"([\w-]+)(?:\s+SECTION(?:\s+\d+)?)?\s*\.", re.IGNORECASE)
_LOOP = "for (;;)"
_BEFORE_ANY_STATEMENT = re.compile(r"#line |/\*|module->module_stmt|cob_trace_|cob_set_location|$")
_LINE_BITS = 20
_HOUSEKEEPING = ("cob_module_leave", "cob_check_version", "cob_set_cancel")


class Statement(NamedTuple):
    file: str
    line: int
    paragraph: str


_Marks = dict[int, Statement | None]
"""Statements, by the line of C at which each begins. None begins code that belongs to no statement."""


def is_generated(file: str) -> bool:
    return bool(_GENERATED.search(file))


class Statements:
    """The statements of one function. `read` gives a file's lines, or none if it is gone or may have changed."""

    def __init__(self, elf: Elf, function: Function, lines: Lines, read: Callable[[str], list[str]]) -> None:
        self._lines = lines
        [self._generated] = [scope.file for scope in lines.scopes(function.address)[:1]] or [""]
        self._paragraphs: dict[tuple[str, int], str] = {}
        self.in_cobol: list[tuple[str, int]] = []
        """The files and lines that DWARF gives for the function in COBOL itself: one for each statement."""
        stored = self._stored_marks(elf, function, read)
        marks = _commented_marks(read(self._generated), elf, self.in_cobol, self._generated) or stored
        self._starts = sorted(marks)
        self._marks = [None, *(marks[start] for start in self._starts)]
        self._paragraphs |= {(mark.file, mark.line): mark.paragraph for mark in marks.values() if mark}

    def at(self, address: int) -> Statement | None:
        for scope in reversed(self._lines.scopes(address)):
            if scope.file == self._generated and scope.line and is_generated(scope.file):
                return self._marks[bisect_right(self._starts, scope.line)]
            if _is_cobol(scope):
                return Statement(scope.file, scope.line, self._paragraphs.get((scope.file, scope.line), ""))
        return None

    def _generated_line(self, address: int) -> int:
        return next((scope.line for scope in self._lines.scopes(address) if scope.file == self._generated), 0)

    def _stored_marks(self, elf: Elf, function: Function, read: Callable[[str], list[str]]) -> _Marks:
        """A statement stores its line's number for the runtime, and makes a call that DWARF locates in COBOL. A heading
        only makes the call. After the last statement come a store with no call, and the program's housekeeping."""
        stores: dict[int, tuple[int, int]] = {}
        found: dict[int, tuple[Scope, Scope | None]] = {}
        heading, fields, ends = None, set(), []
        for instruction in decoding.calls_and_stores(function):
            if isinstance(instruction, ConstantStore):
                file, line = divmod(instruction.value, 2**_LINE_BITS)
                if file:
                    stores[line] = self._generated_line(instruction.address), instruction.offset
            else:
                if import_called(elf, instruction) in _HOUSEKEEPING:
                    ends.append(self._generated_line(instruction.address))
                for scope in filter(_is_cobol, self._lines.scopes(instruction.address)[-1:]):
                    self.in_cobol.append((scope.file, scope.line))
                    if store := stores.pop(scope.line, None):
                        found[store[0]], heading = (scope, heading), None
                        fields.add(store[1])
                    else:
                        heading = scope
        ends += [line for line, field in stores.values() if field in fields]
        last = max(found, default=0)
        marks: _Marks = {line: None for line in ends if line > last}
        paragraph = ""
        for line, (statement, heading) in sorted(found.items()):
            if heading:
                paragraph = _paragraph_name(read(heading.file), heading.line)
                self._paragraphs[heading.file, heading.line] = paragraph
            marks[line] = Statement(statement.file, statement.line, paragraph)
        return marks


def _is_cobol(scope: Scope) -> bool:
    return bool(scope.file and scope.line) and not scope.file.endswith((".c", ".h"))


def _paragraph_name(text: list[str], line: int) -> str:
    """A program with no paragraphs has a heading that the compiler made up, at its first statement."""
    written = text[line - 1] if line <= len(text) else ""
    found = _HEADING_IN_SOURCE.match(written.strip()) or _HEADING_IN_SOURCE.match(written[7:].strip())
    return found[1].upper() if found and found[1].upper() not in ("GOBACK", "EXIT", "CONTINUE") else ""


def _commented_marks(text: list[str], elf: Elf, in_cobol: list[tuple[str, int]], path: str) -> _Marks:
    """Empty unless the C is that of this build. Code after a block belongs to the statement that opened it."""
    date = next((found[1] for line in text[:40] if (found := _BUILD_DATE.match(line))), None)
    if not date or date.encode("utf-8", "surrogateescape") not in elf.section(".rodata").data:
        return {}
    files = {file for file, _ in in_cobol}
    marks: _Marks = {}
    paragraph, enclosing, paths = "", list[tuple[int, Statement]](), dict[str, str]()
    stepping = set[Statement]()
    for number, line in enumerate(text, 1):
        code, indent = line.strip(), len(line) - len(line.lstrip(" "))
        comment = _COMMENT.fullmatch(code)
        if comment and comment[1] != "0":  # Line 0 is the compiler's own error handler, after the program's exit.
            if heading := _HEADING.fullmatch(comment[2]):
                paragraph = "" if heading[1] == "Entry" else heading[2]
            if comment[3] not in paths:
                paths[comment[3]] = _located(comment[3], files, path)
            marks[number] = statement = Statement(paths[comment[3]], int(comment[1]), paragraph)
            enclosing = [*(outer for outer in enclosing if outer[0] < indent), (indent, statement)]
        elif code == "/* Program exit */":
            marks[number], enclosing = None, []
        elif code == _LOOP and enclosing and not _BEFORE_ANY_STATEMENT.match(text[number - 2].strip()):
            stepping.add(enclosing[-1][1])  # The PERFORM has just set its counter.
        elif code == "}" and len(enclosing) > 1 and indent < enclosing[-1][0]:
            enclosing.pop()
            owner = enclosing[-1][1]
            marks[number - _loop_tail(text[max(0, number - 4) : number - 1], owner in stepping)] = owner
    return marks


def _loop_tail(last_lines: list[str], has_step: bool) -> int:
    """How many of a block's last lines are the PERFORM's own: the test of WITH TEST AFTER, and the step of VARYING."""
    before_step = last_lines[: len(last_lines) - has_step]
    return has_step + 2 * (len(before_step) > 1 and before_step[-1].strip() == "break;")


def _located(name: str, files: set[str], generated: str) -> str:
    """A comment names a file as cobc was given it. DWARF has its whole path."""
    beside = os.path.normpath(os.path.join(os.path.dirname(generated), name))
    tail = "/" + os.path.normpath(name).replace("../", "").lstrip("/")
    return beside if beside in files else min((file for file in files if file.endswith(tail)), default=beside)
