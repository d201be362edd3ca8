"""Finding the procedures whose waits for a lock are waits for a job. A built-in queue has no frame to tell that."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from pex.model.collection import Collection
from pex.model.metrics import WAIT_CAUSES
from pex.runtimes.language import Origin
from pex.runtimes.languages import language_of
from pex.symbols.source.files import NoText, read


def mark_queue_readers(collection: Collection, may_read: Callable[[Path], bool]) -> None:
    @cache
    def lines_of(file: str) -> list[str]:
        with suppress(NoText):
            return [f"{line}\n" for line in read(file, may_read).lines()]
        return []

    lock = WAIT_CAUSES["lock"].name
    tables = [table for table in (collection.tree, collection.procedures) if lock in table.metrics]
    for index in {index for table in tables for index in table.location[table[lock] > 0].tolist()}:
        symbol = collection.symbols[index]
        language = language_of(symbol.kind)
        if language.origin(symbol) == Origin.PROGRAM and symbol.file and symbol.line:
            text = language.first_definition(lines_of(symbol.file)[symbol.line - 1 :])
            collection.symbols[index] = replace(symbol, reads_queue=language.only_reads_queue(text))
