"""Where the credentials are in a command's arguments, and in the scripts, URLs, headers and DSNs among them."""

import os.path
import re
from collections.abc import Iterable, Iterator, Sequence

from pex.model.credentials.hints import may_hold_one, option_of
from pex.model.credentials.names import is_credential, is_switch
from pex.model.credentials.shell import Span, simple_commands

Found = tuple[str, list[Span]]
"""A credential, and its pieces in the text that was searched. Quotes may lie between them."""

_DEEPEST = 6
_NAME = r"(?P<name>[\w.-]++)"
_STRING = r"""(?P<quote>["'])(?P<value>(?:(?!(?P=quote))[^\\]|\\.)*+)"""
_UNNAMED = (
    r"://[^\s/:\[]*+:(?!\d+[/?#])(?P<value>[^\s@]{0,999}+(?:@[^\s@/?]*+)*)@",  # scheme://user:password@host
    r"https?://(?!git@)(?P<value>[\w.~%+=-]++)(?::(?:x-oauth-basic)?)?@",  # A user with no password may be a token.
    r"(?<![\w.-])[\w.-]++:(?P<value>\S{1,999})@(?:tcp|unix)\(",  # A DSN of Go's MySQL driver.
    r"jdbc:oracle:\w+:\w+/(?P<value>[^\s@]++)@",
    r"\bBearer +(?P<value>[\w.~+/=-]{8,})",
    r"(?i)\b(?:password|identified +(?:with +\w+ +)?by) +'(?P<value>(?:[^']|'')++)",  # SQL.
)
_IN_ANY_TEXT = (
    *map(re.compile, _UNNAMED),
    re.compile(rf"[?&]{_NAME}=(?P<value>[^\s&#'\"]++)"),  # A URL's query.
    re.compile(rf"""(?<![\w./-]){_NAME}(?:["']\]?)? *(?:=>?|:) *[rb]?{_STRING}""", re.S),  # Code and JSON.
)
_SETTING = re.compile(rf"(?<![^\s;,=:]){_NAME} ?=")
_SETTING_VALUE = re.compile(r""" ?(?P<value>\{[^}]*+\}?|(?!["'=])(?:(?![,&][\w.-]+=)[^\s;])++)""")
_ODBC_VALUE = re.compile(r"""(?P<value>\{[^}]*+\}?|(?!["'])[^;\n]++)""")
_HEADER = re.compile(r"(?:^(?:-H)?+|[=\n])(?P<name>[\w-]++):(?P<gap> *+)(?:(?i:bearer|basic|token) +)?(?P<value>.++)")
_SURELY_HEADER = re.compile(r"(?i)x-.*|(proxy-)?authorization|cookie")
_ASSIGNMENT = re.compile(rf"{_NAME}=(?P<value>.*)", re.S)
_NEXT_SETTING = re.compile(r"[\s;,&][\w. -]{1,40}=")
_OPTION = re.compile(r"--?[A-Za-z][\w.-]*")
_ANOTHER_OPTION = re.compile(r"--|-[A-Za-z]|--?[a-z][a-z\d_.-]*(=.*)?|-D[\w.-]+=.*", re.S)
_LITERAL = re.compile(rf"{_STRING}(?P=quote)?", re.S)
_TAKES_SCRIPT = re.compile(r"-[a-z]*c|--command")
_SHELL = re.compile(r"(a|ba|da|k|z|fi|t?c)?sh|su|runuser|flock|script")
_TAKES_CODE = re.compile(r"-[A-Za-z]*[ce]|--eval")
_INTERPRETER = re.compile(r"(python|pypy|node|perl|ruby|php|lua)[\d.]*[dt]?")


def in_script(script: str, depth: int = 0) -> Iterator[Found]:
    for words in simple_commands(script):
        for position, (value, spans) in in_arguments([word.text for word in words], depth):
            yield value, [each for start, end in spans for each in words[position].positions[start:end]]


def in_arguments(arguments: Sequence[str], depth: int = 0) -> Iterator[tuple[int, Found]]:
    """Each with the index of its argument."""
    yield from _by_program(arguments)
    is_interpreted = has_shell = False
    for position, argument in enumerate(arguments):
        earlier, before = ["", "", *arguments[max(0, position - 2) : position]][-2:]
        takes_value = may_hold_one(before) and (
            (_OPTION.fullmatch(before) and not is_switch(before))
            or earlier.lower() in ("set", "setenv")
            or (_is_dotted_credential(before) and "config" in arguments[:position])
        )
        found: Iterable[Found]
        if takes_value and not _ANOTHER_OPTION.fullmatch(argument) and is_credential(before, argument):
            found = [(argument, [(0, len(argument))])]
        elif not may_hold_one(argument):
            found = []
        elif is_interpreted and _TAKES_CODE.fullmatch(before):
            found = _in_code(argument, depth)
        elif has_shell and _TAKES_SCRIPT.fullmatch(before) and depth < _DEEPEST:
            found = [*in_any_text(argument), *in_script(argument, depth + 1)]
        else:
            found = _in_argument(argument, depth, is_header=before in ("-H", "--header"))
        yield from ((position, each) for each in found)
        is_interpreted |= bool(_INTERPRETER.fullmatch(os.path.basename(argument)))
        has_shell |= bool(_SHELL.fullmatch(os.path.basename(argument)))


def _is_dotted_credential(name: str) -> bool:
    """As in `git config github.token VALUE`."""
    section, _, key = name.rpartition(".")
    return bool(section) and bool(re.fullmatch(r"[\w-]+", key)) and is_credential(key, "?")


def in_any_text(text: str) -> Iterator[Found]:
    """The credentials that their own syntax gives away, as in a URL."""
    for pattern in _IN_ANY_TEXT:
        for match in pattern.finditer(text):
            if is_credential(match.groupdict().get("name", "password"), match["value"]):
                yield _value_of(match)


def _value_of(match: re.Match[str]) -> Found:
    return match["value"], [match.span("value")]


def _in_argument(argument: str, depth: int, *, is_header: bool) -> Iterator[Found]:
    if (whole := _ASSIGNMENT.fullmatch(argument)) and is_credential(whole["name"], whole["value"]):
        is_dsn = not (argument.startswith("-") or whole["name"].isupper()) and _NEXT_SETTING.search(argument)
        if not is_dsn:
            yield _value_of(whole)
            return
    yield from in_any_text(argument)
    for setting in _SETTING.finditer(argument):
        if is_credential(setting["name"], "?"):
            is_odbc = argument.endswith(";", 0, setting.start()) or (not setting.start() and ";" in argument)
            value = (_ODBC_VALUE if is_odbc else _SETTING_VALUE).match(argument, setting.end())
            if value and is_credential(setting["name"], value["value"]):
                yield _value_of(value)
    for header in _HEADER.finditer(argument):
        is_one = is_header or header["gap"] or _SURELY_HEADER.fullmatch(header["name"])
        if is_one and is_credential(header["name"], header["value"]):
            yield _value_of(header)
    if depth < _DEEPEST and re.search(r"\s", argument):
        start = whole.start("value") if whole else 0  # As in JAVA_OPTS='--token x'.
        yield from (_moved(found, start) for found in in_script(argument[start:], depth + 1))


def _in_code(code: str, depth: int) -> Iterator[Found]:
    """Only strings count in a program's text: `key=len` is no credential."""
    yield from in_any_text(code)
    if depth < _DEEPEST:
        literals = list(_LITERAL.finditer(code))
        for position, found in in_arguments([literal["value"] for literal in literals], depth + 1):
            yield _moved(found, literals[position].start("value"))


def _moved(found: Found, offset: int) -> Found:
    return found[0], [(start + offset, end + offset) for start, end in found[1]]


def _by_program(arguments: Sequence[str]) -> Iterator[tuple[int, Found]]:
    """The program may follow others, such as sudo. In `sshpass -p PASSWORD ssh -p PORT` only the first -p is its."""
    option, program = "", ""
    for position, argument in enumerate(arguments):
        if not option:
            program = argument.rpartition("/")[2]
            option = option_of(program)
            continue
        pair = "\0".join(arguments[position : position + 2])
        if match := re.fullmatch(option, argument, re.S) or re.fullmatch(option, pair, re.S):
            value, is_next = match["value"], match.start("value") > len(argument)
            if is_credential("password", value) and not (is_next and _ANOTHER_OPTION.fullmatch(value)):
                yield position + is_next, _moved(_value_of(match), -(len(argument) + 1) * is_next)
            option = "" if program == "sshpass" else option
