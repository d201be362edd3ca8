"""The call tree report: a row for each call path."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.listing import Listing
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field
from pex.analysis.naming.code import MACHINERY, NO_CODE, Codes
from pex.analysis.naming.import_frames import fold_machinery
from pex.analysis.query.query import Query
from pex.analysis.stacks import figures
from pex.analysis.stacks.totals import grand_totals
from pex.model.calls import CallTree
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.forest import Walk, nearest

_RECURSIVE = "recursive"


def tree_listing(collection: Collection, query: Query) -> Listing:
    codes, owners = Codes.of(collection, query), Owners.of(collection, query)
    tree = _merged(collection, query, codes, owners)
    recursive = tree.inline.pop(_RECURSIVE, None)
    with_roots = query.by_owner_alone or (query.screen is not None and bool(query.owner or owners.several))
    roots = np.unique(tree.thread) if with_roots else np.zeros(0, np.int64)
    tree = _below_owners(tree, roots)
    walk = Walk.of(tree.parent)
    cumulative = {name: walk.subtree_sums(column) for name, column in tree.inline.items()}

    totals = grand_totals(collection)
    is_code = tree.symbol != NO_CODE
    fields = {
        **figures.count_fields(totals, tree.calls, tree.calls_made, is_code & (tree.symbol != MACHINERY)),
        **figures.metric_fields(totals, "inline_", tree.inline, len(tree)),
        **figures.metric_fields(totals, "cum_", cumulative, len(tree)),
        "unfinished": Field(tree.unfinished),
    }
    if recursive is not None:
        fields[_RECURSIVE] = Field(np.pad(recursive, (len(roots), 0)))

    stand_ins = owners.without_calls() if query.by_owner_alone and not (query.match or query.forbid) else {}
    owner, code, parent = tree.thread, tree.symbol, tree.parent
    if stand_ins:
        fields = figures.with_usage_rows(fields, list(stand_ins.values()))
        owner = np.append(owner, list(stand_ins))
        code, parent = np.append(code, [NO_CODE] * len(stand_ins)), np.append(parent, [NONE] * len(stand_ins))

    matched = np.isin(code, codes.of_symbol[codes.selected]) if query.match or query.forbid else None
    added_up = owners.added_up(len(stand_ins))
    return Listing(
        title="Call tree",
        noun="call path",
        fields={**codes.fields(code), **owners.fields(owner), **fields},
        default_sort="cum_elapsed_us",
        subjects=(codes.level,),
        shown=figures.shown_figures(collection, query, fields, "cum_"),
        added_up=added_up,
        thread_time=bool(added_up),
        additive=figures.CUMULATIVE,
        parent=parent,
        section=None if with_roots else owner,
        matched=matched,
        landmarks=code == NO_CODE,
        urgent=None if collection.complete else fields["unfinished"].values > 0,
        warnings=codes.warnings + owners.warnings(stand_ins),
    )


def _merged(collection: Collection, query: Query, codes: Codes, owners: Owners) -> CallTree:
    """The tree with owners in place of threads and codes in place of symbols."""
    tree = collection.tree
    parent, code, unfinished, inline = tree.parent, codes.of_symbol[tree.symbol], tree.unfinished, tree.inline
    if codes.machinery.any():
        keep = codes.selected & bool(query.match or query.forbid)
        parent, folded = fold_machinery(tree, collection.symbols, codes.machinery, keep)
        code = np.where(folded, MACHINERY, code)
    if query.folds or codes.level != "procedure":
        # A row that repeats its caller becomes the caller's sibling, and the merge then makes one row of the two.
        repeats = (parent != NONE) & (code[parent] == code)
        parent, unfinished = parent[nearest(parent, ~repeats)], np.where(repeats, 0, unfinished)
        if codes.level == "procedure":
            inline = {**inline, _RECURSIVE: repeats.astype(np.int64)}
    owner = owners.of_thread[tree.thread]
    return replace(tree, symbol=code, thread=owner, parent=parent, unfinished=unfinished, inline=inline).merged()


def _below_owners(tree: CallTree, owners: Column) -> CallTree:
    """Puts a root for each of the owners, which are sorted, above its calls."""
    if not len(owners):
        return tree

    def shifted(column: Column, fill: int = 0) -> Column:
        return np.pad(column, (len(owners), 0), constant_values=fill)

    parent = np.where(tree.parent == NONE, np.searchsorted(owners, tree.thread), tree.parent + len(owners))
    return CallTree(
        symbol=shifted(tree.symbol, NO_CODE),
        thread=np.concatenate([owners, tree.thread]),
        parent=shifted(parent, NONE),
        calls=shifted(tree.calls),
        calls_made=shifted(tree.calls_made),
        unfinished=shifted(tree.unfinished),
        inline={name: shifted(column) for name, column in tree.inline.items()},
    )
