"""An object's functions, from its symbols and its FDEs together."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from pex.arch.function_table import FUNCTION, Addresses, FunctionTable, Rows
from pex.symbols.demangle import is_cold_part, original
from pex.symbols.elf.eh_frame import read_fdes
from pex.symbols.elf.file import Elf
from pex.symbols.elf.symbol_table import FunctionSymbols, SymbolTable, is_among

_FEW_NAMES = 300


def find_functions(elf: Elf, debug: Elf | None) -> FunctionTable:
    symbols = FunctionSymbols.joined([file.functions for file in (elf, debug) if file])
    return _join(elf, read_fdes(elf.section(".eh_frame")), symbols)


def functions_around(elf: Elf, tables: list[SymbolTable], addresses: list[int]) -> FunctionTable | None:
    """At least the functions that hold these sorted addresses, with their parts and copies.

    None if searching for each name would take longer than reading them all.
    """
    fdes, addresses = read_fdes(elf.section(".eh_frame")), addresses[bisect_left(addresses, 0) :]
    bounds = np.searchsorted(np.array(addresses, np.uint64), [fdes["address"], fdes["address"] + fdes["size"]])
    starts = set(fdes["address"][bounds[0] < bounds[1]].tolist())
    starts.update(*(table.starts_before(addresses) for table in tables))
    names = {original(name) for table in tables for name in table.functions(starts).names}
    if len(names) > _FEW_NAMES:
        return None
    starts.update(*(table.starts_named(names) for table in tables))
    symbols = FunctionSymbols.joined([table.functions(starts) for table in tables])
    return _join(elf, fdes[is_among(fdes["address"], starts)], symbols)


def _join(elf: Elf, fdes: NDArray[np.void], symbols: FunctionSymbols) -> FunctionTable:
    """The functions without overlaps, PLT stubs, or the C runtime's start-up code. An FDE has the last word on size."""
    sections = [section for section in elf.code if not section.name.startswith((".plt", ".init", ".fini"))]
    starts, ends = (np.array([0, *(getattr(each, at) for each in sections)], np.uint64) for at in ("address", "end"))
    ranked = _by_preference(symbols)
    address = np.append(fdes["address"][::-1], symbols.addresses[ranked[::-1]])
    size = np.append(fdes["size"][::-1], symbols.sizes[ranked[::-1]])
    is_entry = np.append(fdes["is_entry"][::-1], np.ones(len(ranked), bool))
    section = np.searchsorted(starts, address, "right") - 1
    rows = np.flatnonzero((address < ends[section]) & (size > 0) & (size <= ends[section] - address))
    found, first = np.unique(address[rows], return_index=True)
    rows = rows[first[_without_overlaps(found, found + size[rows[first]])]]

    columns = np.zeros(len(rows), FUNCTION)
    columns["size"], columns["section"], columns["address"] = size[rows], section[rows] - 1, (kept := address[rows])
    boundaries = np.sort(np.concatenate([found, symbols.addresses, ends]))
    columns["room"] = boundaries[np.searchsorted(boundaries, kept, "right")] - kept
    first, last = (np.searchsorted(symbols.addresses[ranked], kept, side) for side in ("left", "right"))
    symbol = np.append(ranked, -1)[np.where(first < last, first, -1)]
    names, sources = np.append(symbols.names, "")[symbol], np.append(symbols.sources, "")[symbol]
    columns["is_local"] = np.append(symbols.is_local, True)[symbol]
    columns["is_entry"] = is_entry[rows] & (kept != np.uint64(elf.entry))
    columns["is_entry"][[row for row, name in enumerate(names.tolist()) if "." in name and is_cold_part(name)]] = False
    return FunctionTable(sections, columns, names, sources)


def _by_preference(symbols: FunctionSymbols) -> Rows:
    """The symbols in order of address. Of several names for one address, the public and plainest comes first."""
    order = np.argsort(symbols.addresses, kind="stable")
    addresses, names = symbols.addresses[order], symbols.names[order]
    is_alias = np.flatnonzero(addresses[1:] == addresses[:-1])
    contested = addresses[is_alias[names[is_alias] != names[is_alias + 1]]]
    rows = order[is_among(addresses, contested.tolist())]
    keys = [(len(name) - len(name.lstrip("_")), len(name), name) for name in symbols.names[rows].tolist()]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    rank = np.zeros(len(order), np.intp)
    rank[rows] = [ranks[key] for key in keys]
    return np.lexsort((-np.arange(len(order)), rank, symbols.is_local, symbols.addresses))


def _without_overlaps(starts: Addresses, ends: Addresses) -> NDArray[np.bool_]:
    """A function that begins inside one that is kept is left out."""
    is_kept, reached = np.ones(len(starts), bool), 0
    inside = np.flatnonzero(starts[1:] < np.maximum.accumulate(ends)[:-1])
    for row in sorted({*inside.tolist(), *(inside + 1).tolist()}):
        is_kept[row] = starts[row] >= reached
        reached = ends[row] if is_kept[row] else reached
    return is_kept
