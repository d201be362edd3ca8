"""Tells the program's own code from libraries, event loops and imports."""

from collections.abc import Callable, Sequence
from os.path import basename

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest
from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.language import Origin
from pex.runtimes.languages import LANGUAGES, abridged, is_importer, language_of


def symbols_where(symbols: Sequence[Symbol], test: Callable[[Symbol], bool]) -> Mask:
    return np.array([test(symbol) for symbol in symbols], bool)


def origins(collection: Collection) -> Column:
    return np.array([language_of(symbol.kind).origin(symbol) for symbol in collection.symbols], np.int64)


def module_bodies(collection: Collection) -> Mask:
    return symbols_where(collection.symbols, lambda each: each.procedure in language_of(each.kind).module_bodies)


def is_plumbing(symbol: Symbol) -> bool:
    """Whether it is in the language's runtime library or locks, so that its waits belong to its caller."""
    language = language_of(symbol.kind)
    return language.is_runtime_library(symbol.program) or language.is_lock_wrapper(symbol)


def own_symbols(collection: Collection, among: Column) -> Mask:
    """The program's functions. If `among` has none of them, the program is taken to be an installed package."""
    origin = origins(collection)
    best = origin[among[~module_bodies(collection)[among]]].min(initial=Origin.SCHEDULER)
    return origin <= (best if best == Origin.PACKAGE else Origin.PROGRAM)


def application_symbols(collection: Collection, among: Column) -> Mask:
    """As `own_symbols`, with the native code that is not plumbing. If none of `among` is left, all of them count."""
    is_native = symbols_where(collection.symbols, lambda each: each.kind is SymbolKind.NATIVE and not is_plumbing(each))
    is_own = own_symbols(collection, among) | is_native
    return is_own if is_own[among].any() else np.ones_like(is_own)


def in_imports(collection: Collection, parent: Column) -> Mask:
    """The rows of the call tree that load a module. A launcher, as of `python -m`, runs the whole program."""
    return np.asarray(nearest(parent, symbols_where(collection.symbols, is_importer)[collection.tree.location]) != NONE)


def ends_idle_path(symbols: Sequence[Symbol], parent: Column, symbol: Column) -> Mask:
    """The rows in which a worker or a task is known to wait for something to do. `symbol` has each row's."""
    found = np.zeros(len(parent), bool)
    for path in (path for language in LANGUAGES for path in language.idle_paths):
        rows = above = np.arange(len(parent))
        for name in reversed(path):
            fits = (above != NONE) & named(symbols, [name])[symbol[above]]
            rows, above = rows[fits], parent[above[fits]]
        found[rows] = True
    return found


def named(symbols: Sequence[Symbol], names: Sequence[str]) -> Mask:
    """Each name is `module.procedure`."""
    return symbols_where(symbols, lambda each: f"{each.module}.{each.procedure}" in names)


def located(symbol: Symbol) -> str:
    """A procedure's name in a sentence."""
    name = abridged(language_of(symbol.kind).short_name(symbol.procedure))
    return f"{name} ({basename(symbol.file)}:{symbol.line})" if symbol.file and symbol.line else name
