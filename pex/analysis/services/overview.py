"""What leads the first screen: the findings, the requests, and what tasks awaited."""

from dataclasses import replace

from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import Listing, Overview
from pex.analysis.query.query import Query
from pex.analysis.services.findings import blocked_loops, procedure_tails, slow_awaits, slow_requests
from pex.analysis.services.request_tree import request_tree
from pex.analysis.services.requests import requests_listing, requests_suggestions
from pex.analysis.services.sampled import sampled_requests_listing
from pex.analysis.services.sql import repeated_statements
from pex.analysis.stacks.requests import has_requests
from pex.analysis.tasks.preface import blocking_tables, sampled_task_tables, task_tables
from pex.model.collection import Collection

_LEADING_ROWS = 8


def calls_overview(collection: Collection, query: Query) -> Overview:
    """A service gets the tree of its requests in place of the whole one, most of which is its server's."""
    requests = _leading(collection, requests_listing(collection, query)) if has_requests(collection) else Overview()
    if query.requests:
        return replace(requests, options=())
    if not requests.tables:
        return Overview(procedure_tails(collection), task_tables(collection, query))
    tree = request_tree(collection)
    findings = [
        *slow_requests(collection),
        *repeated_statements(collection, collection.sql),
        *slow_awaits(tree),
        *(finding for table in blocking_tables(collection, query) for finding in blocked_loops(table)),
    ]
    options = [*requests.options, *["--type sql"] * bool(collection.sql), "--tree", "--type waits", "--flat --sort cpu"]
    return Overview(findings, requests.tables, options, tree)


def samples_overview(collection: Collection, query: Query) -> Overview:
    requests = Overview()
    if has_requests(collection):
        requests = _leading(collection, sampled_requests_listing(collection, query))
    if query.requests:
        return replace(requests, options=())
    return replace(requests, tables=[*requests.tables, *sampled_task_tables(collection, query)])


def _leading(collection: Collection, requests: Listing) -> Overview:
    query = Query(screen=_LEADING_ROWS)
    table = arrange(collection, requests, query)
    options = [*requests_suggestions(table, query)[:1], *["--type requests"] * bool(table.omitted)]
    return Overview(tables=[table] if len(table.rows) else [], options=options)
