"""Files, sockets and connections that a job had before pex came."""

from tests.collectors.events.straced import figures
from tests.collectors.events.traced import Traced

SQLITE_BUSY = 5
BEFORE = """
import socket, sqlite3

class Own:
    cursor = None

    def commit(self):
        pass

def commit_own():
    Own().commit()

def work():
    os.write(held, b"abc")
    os.open("later", os.O_CREAT)
    client.send(b"hello")
    commit_own()
    reader.executescript("begin; select * from t")
    writer.execute("insert into t values (1)")
    try:
        writer.commit()
    except sqlite3.OperationalError:
        reader.rollback()
        writer.commit()

for _ in range(100):
    commit_own()
held = os.open("held", os.O_RDWR | os.O_CREAT)
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
reader, writer = sqlite3.connect("t.db"), sqlite3.connect("t.db", timeout=0)
reader.execute("create table t(a)")
"""


def test_each_gets_its_name(pex, start_job, python):
    job = start_job(python)
    job(f"exec({BEFORE!r}, globals())")
    job.attach("LOOK", pex.define(type="*TRACE", trctype="*DSKIO1", cmnevt="*ALL", jrnevt="*ALL"))
    job("work()")
    pex("stop", "LOOK", "--output", "look.pex")
    trace, database = Traced(pex.cwd / "look.pex"), f"{pex.cwd}/t.db"
    assert figures(event for event in trace.events if event.event == "commit" or "t.db" not in event.object)[:6] == [
        ("write", f"{pex.cwd}/held", 3, None),
        ("open", f"{pex.cwd}/later", None, None),
        ("send", f"tcp 127.0.0.1:{job('server.getsockname()[1]')}", 5, None),
        ("commit", "__main__.Own", None, None),
        ("commit", database, None, SQLITE_BUSY),
        ("commit", database, None, None),
    ]
    assert trace.of("sync", object=database, procedure="work")
    job("work()")
