"""Finds the rows of two runs that are the same code, though its lines, addresses, files or program's name moved."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import groupby
from os.path import basename
from typing import Any

from pex.analysis.compare.stripped import aligned
from pex.analysis.listing.rows import Row
from pex.model.collection import Collection
from pex.runtimes.languages import LANGUAGES, language_of

_VERSION = re.compile("|".join(mark for language in LANGUAGES for mark in language.version_marks))
_BUILD_MARKS = re.compile("|".join(mark for language in LANGUAGES for mark in language.build_marks))


@dataclass(frozen=True)
class Pair:
    """The same code in both runs. Several rows on one side could not be told apart, and count as one."""

    base: list[Row]
    new: list[Row]

    @property
    def shown(self) -> Row:
        return (self.new or self.base)[0]


def match_rows(base: list[Row], new: list[Row], collections: tuple[Collection, Collection], owner: str) -> list[Pair]:
    """`owner` is the column that names a row's job or host. If it is empty, all jobs' rows are added up."""
    renamed = _renamed_programs(base, new)

    def program(row: Row) -> str:
        return renamed.get(name := _program(row), name)

    def exact(row: Row) -> Hashable:
        module = None if row.get("module") == row.get("program") else row.get("module")
        return program(row), module, _procedure(row), row.get("object"), _action(row), row.get(owner)

    def moved(row: Row) -> Hashable:
        name = _procedure(row)
        if language_of(row.get("kind")).is_made_up(name) or not ((name and program(row)) or row.get("object")):
            return exact(row)
        return program(row), name, basename(row.get("object") or ""), _action(row), row.get(owner)

    pairs, left = [], Pair([], [])
    for group in _grouped(Pair(base, new), lambda row: _is_stripped(row) and program(row)):
        if _is_stripped(group.shown):
            pairs += _match_stripped(group, collections)
            continue
        for namesakes in _grouped(group, exact):
            if namesakes.base and namesakes.new:
                pairs += _in_order(namesakes)
            else:
                left.base.extend(namesakes.base)
                left.new.extend(namesakes.new)
    for group in _grouped(left, moved):
        parts = _grouped(group, exact)
        pairs += [group] if len(parts) == 2 and group.base and group.new else parts
    return pairs


def _grouped(rows: Pair, key: Callable[[Row], Hashable]) -> list[Pair]:
    groups = defaultdict[Hashable, Pair](lambda: Pair([], []))
    for row in rows.base:
        groups[key(row)].base.append(row)
    for row in rows.new:
        groups[key(row)].new.append(row)
    return list(groups.values())


def _in_order(namesakes: Pair) -> list[Pair]:
    """Pairs rows of one name, such as lambdas, by position. If their number changed, they stay together."""
    if len(namesakes.base) == len(namesakes.new) == 1:
        return [namesakes]
    base, new = (_by(rows, _location) for rows in (namesakes.base, namesakes.new))
    return list(map(Pair, base.values(), new.values())) if len(base) == len(new) else [namesakes]


def _by(rows: list[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    """The rows grouped by key, in order of key."""
    return {value: list(group) for value, group in groupby(sorted(rows, key=key), key)}


def _location(row: Row) -> tuple[str, int]:
    return row.get("file") or "", row.get("line") or 0


def _match_stripped(group: Pair, collections: tuple[Collection, Collection]) -> list[Pair]:
    base, new = _by(group.base, _address), _by(group.new, _address)
    builds = [_builds(each, rows) for each, rows in zip(collections, (group.base, group.new), strict=True)]
    is_same_build = builds[0] == builds[1] != set()
    same = {address: address for address in base if address in new} if is_same_build else aligned(base, new)
    pairs = [Pair(base.pop(before), new.pop(after)) for before, after in same.items()]
    if base and new and not is_same_build:
        name = {"procedure": "(other functions with no symbol)"}
        return [*pairs, Pair(*([row | name for rows in side.values() for row in rows] for side in (base, new)))]
    return pairs + [Pair(rows, []) for rows in base.values()] + [Pair([], rows) for rows in new.values()]


def _builds(collection: Collection, rows: list[Row]) -> set[str]:
    programs = {row["program"] for row in rows}
    images = [image for code in collection.located_stacks for image in code.images]
    found = {each.build_id for each in collection.objects if each.program in programs}
    return (found | {each.build_id or each.code_hash for each in images if each.program in programs}) - {""}


def _renamed_programs(base: list[Row], new: list[Row]) -> dict[str, str]:
    """A program of one run alone is that of the other alone with which it shares at least half of its names."""
    before, after = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for names, rows in ((before, base), (after, new)):
        for row in rows:
            name = "+" if _is_stripped(row) else _procedure(row)
            language = language_of(row.get("kind"))
            # A made-up name, such as that of a module's body, comes along with any import.
            is_telling = name and (not language.is_made_up(name) or row.get("module") in language.main_modules)
            names[_program(row)].update([name] if is_telling else [])
    gone, come = before.keys() - after.keys(), after.keys() - before.keys()
    overlaps = [(len(before[a] & after[b]) / (len(before[a] | after[b]) or 1), a, b) for a in gone for b in come]
    renamed: dict[str, str] = {}
    for overlap, old, name in sorted(overlaps, reverse=True):
        if overlap >= 0.5 and old not in renamed and name not in renamed.values():
            renamed[old] = name
    return renamed


def _program(row: Row) -> str:
    return _VERSION.sub("", row.get("program") or "")


def _procedure(row: Row) -> str:
    return _BUILD_MARKS.sub("", row.get("procedure") or "")


def _action(row: Row) -> str | None:
    """The row's system call, SQL statement, request, cause of waiting, or line of source, which may have moved."""
    if row.get("level") == "statement":
        return row["source"] or f"line {row['line']}"
    return (
        row.get("svc") or row.get("statement") or row.get("request") or ("wait_us" in row and row.get("cause")) or None
    )


def _is_stripped(row: Row) -> bool:
    is_alone = not row.get("object") and not _action(row)
    return is_alone and language_of(row.get("kind")).is_unnamed(row.get("procedure") or "")


def _address(row: Row) -> int:
    return int(row["procedure"].rpartition("+")[2], 16)
