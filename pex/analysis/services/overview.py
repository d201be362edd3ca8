"""What leads the first screen: the findings, the requests, and what tasks awaited."""

from dataclasses import replace

from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import Listing, Overview
from pex.analysis.query.query import Query
from pex.analysis.services.findings import blocked_loops, procedure_tails, slow_awaits, slow_requests
from pex.analysis.services.request_tree import request_tree
from pex.analysis.services.requests import requests_listing, requests_suggestions
from pex.analysis.services.sampled import sampled_requests_listing
from pex.analysis.services.sql import in_requests, repeated_statements
from pex.analysis.stacks.requests import calls_for_report, has_requests
from pex.analysis.stacks.totals import grand_totals
from pex.analysis.tasks.preface import blocking_tables, sampled_task_tables, task_tables
from pex.model.collection import Collection
from pex.model.metrics import CPU

_LEADING_ROWS = 8


def calls_overview(collection: Collection, query: Query) -> Overview:
    """A service gets the tree of its requests in place of the whole one, most of which is its server's."""
    requests = _leading(collection, requests_listing(collection, query)) if has_requests(collection) else Overview()
    if not requests.tables:
        return Overview() if query.requests else Overview(procedure_tails(collection), task_tables(collection, query))
    chosen = calls_for_report(collection, Query(view="tree", requests=query.requests or ("*",)))
    if not len(chosen.tree):
        return requests
    tree = request_tree(chosen)
    blocking = blocking_tables(chosen if query.requests else collection, query)
    findings = [
        *slow_requests(chosen),
        *repeated_statements(collection, in_requests(collection, query)),
        *slow_awaits(tree),
        *(finding for table in blocking for finding in blocked_loops(table)),
    ]
    options = [*["--type sql"] * bool(in_requests(collection, query)), "--tree", "--type waits", "--flat --sort cpu"]
    if query.requests:
        return Overview(findings, requests.tables, options, tree)
    inside, cpu = (grand_totals(each).get(CPU.name, 0) for each in (chosen, collection))
    if 2 * inside < cpu:
        tree.notes.append(f"{1 - inside / cpu:.0%} of the CPU time was outside requests: see --tree.")
    return Overview(findings, requests.tables, [*requests.options, *options], tree)


def samples_overview(collection: Collection, query: Query) -> Overview:
    requests = Overview()
    if has_requests(collection):
        listing = sampled_requests_listing(collection, query)
        requests = replace(_leading(collection, listing), findings=listing.findings)
    if query.requests:
        return replace(requests, options=())
    return replace(requests, tables=[*requests.tables, *sampled_task_tables(collection, query)])


def _leading(collection: Collection, requests: Listing) -> Overview:
    query = Query(screen=_LEADING_ROWS)
    table = arrange(collection, requests, query)
    options = [*requests_suggestions(table, query)[:1], *["--type requests"] * bool(table.omitted)]
    return Overview(tables=[table] if len(table.rows) else [], options=options)
