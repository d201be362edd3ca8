"""Numbers the code that a page's tables name, so that one procedure is the same in every view."""

from typing import Any, NamedTuple

import numpy as np

from pex.analysis.listing.owners import Owner, thread_owners
from pex.analysis.listing.rows import Fields, Row
from pex.analysis.naming.classes import NO_CLASS
from pex.analysis.platform import platform_of
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.render.terminal.labels import label, thread_label
from pex.render.terminal.sample_labels import sample_label
from pex.render.text import printable
from pex.runtimes.languages import LANGUAGES, language_of, path_lengths

_COLUMNS = ("kind", "level", "program", "module", "procedure", "file", "line", "source")
_GROUPS = ("program", "module", "class")


class Name(NamedTuple):
    level: str
    kind: str
    label: str
    procedure: str
    owner_class: str
    module: str
    program: str
    file: str
    file_parts: int
    """How many of the path's last parts name the file."""
    line: int
    text: str
    is_import_frame: bool


class Names:
    def __init__(self) -> None:
        self._names: list[Name] = []
        self._numbers: dict[tuple[Any, ...], int] = {}

    def numbers(self, fields: Fields, index: Column | None = None) -> Column:
        """For each row of the fields, or for other indexes into their lookups. NONE where no code is named."""
        index = fields["kind"].values if index is None else index
        distinct, position = np.unique(index, return_inverse=True)
        lookups = [fields[name].lookup if name in fields else None for name in _COLUMNS]
        rows = (tuple(lookup[each] if lookup else None for lookup in lookups) for each in distinct.tolist())
        return np.array([self._number(dict(zip(_COLUMNS, row, strict=True))) for row in rows], np.int64)[position]

    def of_row(self, row: Row) -> int:
        return self._number({name: row.get(name) for name in _COLUMNS})

    def columns(self) -> dict[str, list[Any]]:
        return {member: [name[position] for name in self._names] for position, member in enumerate(Name._fields)}

    def _number(self, row: Row) -> int:
        if row["kind"] is None or (row["kind"] == "unknown" and not row["procedure"]):
            return NONE
        level = "statement" if row["level"] == "statement" else "procedure"
        row["level"] = row["kind"] if row["kind"] in _GROUPS else level
        key = tuple(row.values())
        if key not in self._numbers:
            self._numbers[key] = len(self._names)
            self._names.append(_name(row))
        return self._numbers[key]


def thread_names(collection: Collection) -> list[dict[str, Any]]:
    """In the order in which reports by thread number their owners."""
    if not platform_of(collection).has_processes:
        return [_thread(Owner(), NONE)]
    jobs = {id(job): number for number, job in enumerate(collection.jobs)}
    return [_thread(owner, jobs.get(id(owner.job), NONE)) for owner in (*thread_owners(collection), Owner())]


def _thread(owner: Owner, job_number: int) -> dict[str, Any]:
    job, thread = owner.job, owner.thread
    if job is None:
        name = f"(merged jobs of {printable(owner.origin.name)})" if owner.origin else "(merged jobs)"
        return {"name": name, "job": job_number, "jobName": "", "joined": 0, "ended": False}
    job_name = f"{printable(job.name)} [{job.pid}]" + (f" on {printable(owner.host)}" if owner.host else "")
    name = thread_label(thread.name, thread.tid) if thread else job_name
    return {"name": name, "job": job_number, "jobName": job_name, "joined": job.joined_ns, "ended": job.ended}


def _name(row: Row) -> Name:
    if row["level"] == "statement":
        short = sample_label({**row, "inlined": False}, "code", hot=False, bare=True, nested=True).name
    else:
        short = label(row, row["level"], bare=True).name
    owner_class = row["procedure"] if row["level"] == "class" else None
    if row["level"] != "class" and (language := language_of(row["kind"])) in LANGUAGES:
        owner_class = language.class_of(row["procedure"]) or NO_CLASS
    texts = (row["procedure"], owner_class, row["module"], row["program"], row["file"])
    procedure, owner_class, module, program, file = (printable(text or "") for text in texts)
    return Name(
        level=row["level"],
        kind=row["kind"],
        label=f"{short} {module}" if row["level"] == "class" and procedure == NO_CLASS else short,
        procedure=procedure,
        owner_class=owner_class,
        module=module,
        program=program,
        file=file,
        file_parts=min(path_lengths(file, module), default=1),
        line=row["line"] or 0,
        text=printable((row["source"] or "").expandtabs(4)),
        is_import_frame=any(each.is_importer(module) or each.is_launcher(module) for each in LANGUAGES),
    )
