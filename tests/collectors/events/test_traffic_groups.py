"""Traffic by host and by listening port."""

import sys

from tests.collectors.events.traced import PROGRAMS


def test_the_clients_of_a_port_make_one_row(pex):
    outcome = pex.collect(sys.executable, PROGRAMS / "many_clients.py", definition="LOCKTRACE")
    busy, quiet = map(int, outcome.process.stdout.split())

    def traffic(by, *columns):
        return sorted(tuple(row[name] for name in columns) for row in outcome.rows("--type", "traffic", "--by", by))

    assert traffic("port", "port", "direction", "connects", "accepts", "sent_bytes") == sorted(
        [(busy, "in", 0, 30, 180), (busy, "out", 30, 0, 90), (quiet, "in", 0, 1, 6), (quiet, "out", 1, 0, 3)]
    )
    assert traffic("host", "host", "accepts", "connects") == [("127.0.0.1", 21, 31), ("127.0.0.2", 10, 0)]
    assert (f"tcp port {busy} from 127.0.0.2", 30) in traffic("host,port", "object", "received_bytes")
    assert (f"tcp 127.0.0.1:{busy}", 30, 90) in traffic("peer", "object", "connects", "sent_bytes")
    assert f"tcp to port {quiet}" in pex.in_process("report", outcome.collection, "--by", "port")
