"""Tidying counted calls that have requests among them."""

from dataclasses import replace

import numpy as np

from pex.collectors.counts import Counts
from pex.model.dissolving import dissolved
from pex.model.symbol import NOT_SELECTED, OTHER_REQUESTS, Symbol, SymbolKind

MOST_NAMES = 1000
"""Each job bounds its own names. This bounds those of a server that keeps replacing its workers."""


def tidied(counts: Counts) -> Counts:
    """Without the procedures that were counted only to follow requests, and with one path for a request's aliases."""
    symbols, tree, table = counts.symbols, counts.tree, counts.procedures
    is_hidden = np.array([symbol == NOT_SELECTED for symbol in symbols], bool)
    is_request = np.array([symbol.kind is SymbolKind.REQUEST for symbol in symbols], bool)
    if not (is_hidden.any() or is_request.any()):
        return counts
    if is_request.sum() > MOST_NAMES:
        calls = sum(np.bincount(each.location, each["calls"], len(symbols)) for each in (tree, table))
        rarest = np.flatnonzero(is_request)[np.argsort(-np.asarray(calls)[is_request], kind="stable")[MOST_NAMES - 1 :]]
        symbols, number = _with_other(symbols), np.arange(len(symbols))
        number[rarest] = symbols.index(OTHER_REQUESTS)
        tree, table = (replace(each, location=number[each.location]) for each in (tree, table))
        is_hidden = np.append(is_hidden, False)
    tree, table = (dissolved(each, is_hidden[each.location]).merged()[0] for each in (tree, table))
    slowest = dissolved(counts.slowest, is_hidden[counts.slowest.location])
    return replace(counts, symbols=symbols, tree=tree, procedures=table, slowest=slowest)


def _with_other(symbols: list[Symbol]) -> list[Symbol]:
    return symbols if OTHER_REQUESTS in symbols else [*symbols, OTHER_REQUESTS]
