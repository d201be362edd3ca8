"""Parting the texts of events into their objects, and what the agent has added about a lock or a socket."""

import re
from collections.abc import Iterable

from pex.abi.pool import DETAIL_IDLE_LOCK, DETAIL_LOCAL_PORT, DETAIL_MARK
from pex.model.events.trace import ObjectDetail
from pex.symbols.demangle import demangled, original

_DETAILED = re.compile(f"([a-z][^/]*?){chr(DETAIL_MARK)}(.)(.*)", re.DOTALL)
_SYMBOL = re.compile(r"[\w.$]+(?=\+0x|$)")


def parted(texts: Iterable[str]) -> tuple[list[str], dict[int, ObjectDetail]]:
    objects, details = list(texts), {}
    for number, text in enumerate(objects):
        if found := _DETAILED.fullmatch(text):
            objects[number], sort, detail = found[1], ord(found[2]), found[3]
            if sort != DETAIL_LOCAL_PORT:
                details[number] = ObjectDetail(_readable(detail), sort == DETAIL_IDLE_LOCK)
            elif re.fullmatch("[0-9]{1,5}", detail):
                details[number] = ObjectDetail(local_port=int(detail) % 2**16)
    return objects, details


def _readable(name: str) -> str:
    symbol = _SYMBOL.match(name)
    return name if not symbol or ".so" in name else demangled(original(symbol[0])) + name[symbol.end() :]
