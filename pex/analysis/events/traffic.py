"""The summary of network traffic, by peer, by the peer's host or by the port that the server listens on."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pex.analysis.events.operations import TRAFFIC
from pex.analysis.listing.listing import Listing
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.events.kinds import EventKind
from pex.model.events.trace import ObjectDetail, Trace


class _Group(NamedTuple):
    """A part that is None is not known, or does not keep rows apart."""

    protocol: str | None = None
    host: str | None = None
    port: int | None = None
    direction: str | None = None

    @property
    def name(self) -> str:
        if self.protocol is None:
            return self.host or "(no peer)"
        port = f"port {self.port}" if self.port else "(unknown port)"
        if self.direction == "out":
            return f"{self.protocol} to {self.host}:{self.port}" if self.host else f"{self.protocol} to {port}"
        return f"{self.protocol} {port}" + (f" from {self.host}" if self.host else "")


def traffic_listing(collection: Collection, query: Query) -> Listing:
    """`host` is the peer's, except with --by peer and in a merged collection, where it is the jobs' own."""
    by_host = query.owner == "host" and query.target != "peer" and not collection.origins
    by_port = query.target == "port"
    if not by_host and not by_port:
        return TRAFFIC.listing(collection, query)
    trace = collection.trace
    assert trace is not None
    groups = [each if by_port else _Group(host=each.host) for each in _groups(trace)]
    groups = groups if by_host else [each._replace(host=None) for each in groups]
    others = tuple(word for word in query.by if word != "port" and (word != "host" or collection.origins))
    named = replace(collection, trace=replace(trace, objects=[each.name for each in groups]))
    listing = TRAFFIC.listing(named, replace(query, by=(*others, "peer")))

    def column(part: str) -> Field:
        return replace(listing.fields["object"], lookup=[*(getattr(each, part) for each in groups), None])

    added: Fields = {"host": column("host")} if by_host else {}
    added |= {"port": column("port"), "direction": column("direction")} if by_port else {}
    subject = " and ".join(["host"] * by_host + ["port"] * by_port)
    return replace(
        listing,
        title=listing.title.replace("peer", subject),
        noun=listing.noun.replace("peer", "port" if by_port else "host"),
        fields=added | listing.fields,
        object_title=subject,
    )


def _groups(trace: Trace) -> list[_Group]:
    """Each object's group. The server's end is the one that accepted or was connected to, or else the one that more
    connections share, or else the one with the lower port."""
    local = [trace.details.get(number, ObjectDetail()).local_port for number in range(len(trace.objects))]
    ends = list(zip(trace.objects, local, strict=True))
    accepted_ends = {ends[number] for number in _objects_of(trace, EventKind.ACCEPT)}
    servers = {trace.objects[number] for number in _objects_of(trace, EventKind.CONNECT)}
    listening = {(peer.partition(" ")[0], port) for peer, port in accepted_ends if port}
    sharing_peer = Counter(peer for peer, _ in set(ends))
    sharing_port = Counter((peer.partition(" ")[0], port) for peer, port in set(ends))
    groups = []
    for peer, own_port in ends:
        protocol, _, address = peer.partition(" ")
        host, _, digits = address.rpartition(":")
        port = int(digits) if digits.isdecimal() and len(digits) <= 5 else 0
        is_likely = own_port and (sharing_port[protocol, own_port], -own_port) > (sharing_peer[peer], -port)
        is_accepted = (peer, own_port) in accepted_ends or (protocol, own_port) in listening
        if not port or is_accepted or (is_likely and peer not in servers):
            groups.append(_Group(protocol, host or None, own_port or None, "in" if own_port or port else None))
        else:
            groups.append(_Group(protocol, host, port, "out"))
    return groups


def _objects_of(trace: Trace, kind: EventKind) -> set[int]:
    return {number for events in trace.batches(kind) for number in np.unique(events.object).tolist()} - {NONE}
