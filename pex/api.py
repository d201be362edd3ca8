"""The Python API: collecting from a block of this program, and reading collections."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal

from pex.abi.attach import AttachOutcome
from pex.analysis.events.times import nanoseconds
from pex.analysis.jobs.unattributed import collection_warnings
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report, event_rows, flat_rows, tree_rows
from pex.definition.lookup import find_definition
from pex.library import Library
from pex.model import collection as model
from pex.model.errors import PexError
from pex.records.reader import read_collection
from pex.records.writer import write_collection
from pex.render.formats.json_format import describe
from pex.render.terminal.table import short_report
from pex.session.session import Request

if TYPE_CHECKING:
    from pex.runner.block import Block

PathLike = str | os.PathLike[str]
Row = dict[str, Any]


class Collection:
    """What one session measured. Rows are those of `pex report --format json`. Printing it gives the short report."""

    def __init__(self, data: model.Collection, reference: str | None = None) -> None:
        self._data = data
        self._reference = reference

    @property
    def info(self) -> dict[str, Any]:
        """The `collection` object of the JSON report: name, type, elapsed_us, unattributed_cpu_us and so on."""
        return describe(self._data)

    @property
    def warnings(self) -> list[str]:
        return collection_warnings(self._data)

    def flat(self) -> list[Row]:
        """One row for each procedure, with most time or samples of its own first."""
        return flat_rows(self._data)

    def tree(self) -> list[Row]:
        """One row for each call path, depth first. Raises PexError if a *STATS definition kept no paths.

        A program profile has no paths either, and gives its programs with their modules, procedures and statements.
        """
        return tree_rows(self._data)

    def heap(
        self, by: Literal["procedure", "statement"] = "procedure", *, tree: bool = False, charge_back: bool = False
    ) -> list[Row]:
        """The bytes allocated, held at the peak and never freed, with the most at the peak first."""
        query = Query(type="heap", by=(by,), charge_back=charge_back)
        return (tree_rows if tree else flat_rows)(self._data, query)

    def growth(self) -> list[Row]:
        """The program's statements whose live bytes keep growing, the fastest first."""
        return list(build_report(self._data, Query(type="growth")).data)

    def events(
        self,
        *kinds: str,
        since: str | None = None,
        until: str | None = None,
        job: int | str | None = None,
        thread: int | str | None = None,
        match: str | None = None,
        last: int | None = None,
    ) -> Iterator[Row]:
        """A trace's events in order, all or those of some kinds, made as they are asked for. Times are as in "1.5s"."""
        if last is not None and last < 1:
            raise PexError(f"last={last} selects nothing. Give 1 or more.")
        query = Query(
            events=tuple(kind.lower() for kind in kinds),
            since_ns=nanoseconds("since", since),
            until_ns=nanoseconds("until", until),
            jobs=() if job is None else (str(job),),
            threads=() if thread is None else (str(thread),),
            match=() if match is None else (match,),
            last=last,
        )
        return event_rows(self._data, query)

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        write_collection(self._data, Path(path), replace=replace)

    def __repr__(self) -> str:
        return short_report(self._data, 120, False, self._reference or "FILE")


class Session:
    """Made by `collect`. It collects from every thread of this process, and from its children, inside its block."""

    def __init__(self, make_block: Callable[[], "Block"]) -> None:
        self._make_block = make_block
        self._block: Block | None = None
        self._collection: Collection | None = None

    @property
    def collection(self) -> Collection:
        if self._collection is None:
            raise PexError("The collection is there once the `with` block has ended.")
        return self._collection

    # The agent is told not to count this file. Nothing else of pex may run between `begin` and `end`.

    def __enter__(self) -> "Session":
        block = self._make_block()
        outcome = block.begin()
        if outcome != AttachOutcome.ATTACH_DONE:
            raise block.refusal(outcome)
        self._block = block
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._block is not None and self._block.pid == os.getpid():  # A forked child leaves it to its parent.
            self._block.end()
            self._collection = Collection(*self._block.finish())


def collect(
    definition: PathLike = "CALLTREE",
    *,
    name: str | None = None,
    output: PathLike | None = None,
    replace: bool = False,
    library: PathLike | None = None,
) -> Session:
    """Collects from a `with` block. The collection is also saved if it has a `name` in the library, or an `output`."""
    from pex.runner.block import Block  # Reading a collection need not wait for the runner and pydantic.

    located = Library.locate(library)
    found = find_definition(os.fspath(definition), located)
    path = None if output is None else os.path.abspath(output)
    return Session(lambda: Block(located, name, found, Request(output=path, replace=replace, uncounted_file=__file__)))


def open(collection: PathLike | None = None, *, library: PathLike | None = None) -> Collection:
    """A collection by its file or its name in the library; with neither, the library's newest."""
    path = Library.locate(library).find_collection(None if collection is None else os.fspath(collection))
    return Collection(read_collection(path), str(path))
