"""Reads a Perfetto trace with Perfetto's own message classes, and pairs its slices as its trace processor does."""

from collections import defaultdict
from typing import NamedTuple

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

from tests.analysis.build import MS


class Slice(NamedTuple):
    name: str
    depth: int
    start_ms: float
    end_ms: float | None
    arguments: dict
    source: tuple | None


def slices(path):
    """By track, whose name is those of its ancestors too. An instant has no end."""
    trace = Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    assert trace.packet[0].sequence_flags == TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    tracks, interned, clock = {}, defaultdict(dict), defaultdict(int)
    found, open_slices = defaultdict(list), defaultdict(list)
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id == 1
        for table, entries in packet.interned_data.ListFields():
            interned[table.name] |= {entry.iid: entry for entry in entries}
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = _track_name(packet.track_descriptor, tracks)
        if not packet.HasField("track_event"):
            continue
        assert packet.sequence_flags == TracePacket.SEQ_NEEDS_INCREMENTAL_STATE
        event, track = packet.track_event, tracks[packet.track_event.track_uuid]
        assert packet.timestamp >= clock[track]
        clock[track], now = packet.timestamp, packet.timestamp / MS
        arguments = dict(_argument(each, interned) for each in event.debug_annotations)
        if event.type == TrackEvent.TYPE_SLICE_END:
            begun = found[track][index := open_slices[track].pop()]
            found[track][index] = begun._replace(end_ms=now, arguments=begun.arguments | arguments)
            continue
        place = interned["source_locations"][event.source_location_iid] if event.source_location_iid else None
        name, source = interned["event_names"][event.name_iid].name, place and (place.file_name, place.line_number)
        found[track].append(Slice(name, len(open_slices[track]), now, None, arguments, source))
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            open_slices[track].append(len(found[track]) - 1)
    assert not any(open_slices.values())
    return dict(found)


def _track_name(track, tracks):
    if track.HasField("process"):
        return f"{track.process.process_name} {track.process.pid}"
    if track.HasField("thread"):
        return f"{track.thread.thread_name} {track.thread.pid}/{track.thread.tid}"
    return f"{tracks[track.parent_uuid]}: {track.name}" if track.parent_uuid else track.name


def _argument(annotation, interned):
    value = getattr(annotation, sort := annotation.WhichOneof("value"))
    if sort == "string_value_iid":
        value = interned["debug_annotation_string_values"][value].str.decode()
    return interned["debug_annotation_names"][annotation.name_iid].name, value
