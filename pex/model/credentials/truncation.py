"""Credentials at the end of a truncated command line, which has lost the `@` or the rest that would identify them."""

import re
from collections.abc import Iterable, Iterator

from pex.model.credentials.names import is_credential
from pex.model.credentials.shell import Span, Word, simple_commands

_UNFINISHED = (
    r"://[^\s/:\[]*+:(?!\d+[/?#])(?P<value>[^\s@]++(?:@[^\s@/?]*+)*+)\Z",  # scheme://user:password
    r"https?://(?P<value>[\w-]{8,}+)\Z",  # A token as the user.
    r"jdbc:oracle:\w+:\w+/(?P<value>[^\s@]++)\Z",
    r"""(?<![^\s='"])(?!jdbc:)[\w-]++:(?!/)(?P<value>[^\s(]++)\Z""",  # A DSN of Go's MySQL driver.
    r"\bBearer +(?P<value>[\w.~+/=-]++)\Z",
)
_SHORTEST_PREFIX = 4


def truncated_word(command: str, limit: int) -> Word | None:
    """The last argument, if the arguments fill `limit` bytes. The last byte may have been kept for a NUL."""
    words = [word for each in simple_commands(command) for word in each]
    size = len("\0".join(word.text for word in words).encode(errors="replace"))
    return words[-1] if size in (limit - 1, limit) else None


def unfinished(word: Word, known: Iterable[str]) -> Iterator[tuple[str, list[Span]]]:
    """What may be the start of a credential, by its syntax or because one that is `known` starts so."""
    text = word.text
    matches = filter(None, (re.search(pattern, text) for pattern in _UNFINISHED))
    starts = [match.start("value") for match in matches if is_credential("password", match["value"])]
    for value in known:
        sizes = range(_SHORTEST_PREFIX, min(len(value), len(text) + 1))
        starts += [len(text) - size for size in sizes if text.endswith(value[:size])]
    if starts:
        yield text[min(starts) :], word.positions[min(starts) :]
