"""No credential reaches a file or the screen, and no file with source text is open to other users."""

import gzip
import os
import stat
import sys

from pex.records import writer
from pex.render.exports.table import EXPORTS
from tests.analysis.build import call, collection, job
from tests.command import PROGRAMS, wait_until

SECRET = "opensesame"


def test_the_command_gets_its_password_and_the_library_does_not(pex):
    program = "import os, sys; os.closerange(1, 3); open('got', 'w').write(sys.argv[2] + chr(10)); open('go').read()"
    pex.plainly("mkfifo", "go")
    pex("start", "JOB", "CALLTREE", "--", sys.executable, "-S", "-c", program, "--password", SECRET)
    wait_until(lambda: (pex.cwd / "got").exists() and (pex.cwd / "got").read_text() == SECRET + "\n")
    pex("snapshot", "JOB", "--output", pex.library / "early.pex")
    stored = [path.read_bytes() for path in pex.library.rglob("*") if path.is_file()]
    (pex.cwd / "go").write_text("")
    assert sum(b"--password" in data for data in stored) >= 2
    assert not any(SECRET.encode() in data for data in stored)


def test_the_report_that_ends_a_run(pex):
    result = pex("run", "CALLTREE", "--output", "run.pex", "--", "sh", "-c", f"API_TOKEN={SECRET} /bin/true")
    assert "API_TOKEN=***" in result.stderr and SECRET not in result.stderr
    assert SECRET.encode() not in (pex.cwd / "run.pex").read_bytes()


def test_a_collection_that_was_stored_with_its_password(pex, monkeypatch):
    command = f"python app.py --db postgres://ann:{SECRET}@db/shop"
    old = collection(call("f", cpu=1), command=command, jobs=[job(command=command)])
    with monkeypatch.context() as patch:
        patch.setattr(writer, "masked", lambda same: same)
        writer.write_collection(old, pex.cwd / "old.pex", replace=False)
    assert SECRET.encode() in (pex.cwd / "old.pex").read_bytes()

    commands = [f"report old.pex --format {name} --type task" for name in ("table", "markdown", "json", "csv")]
    commands += ["compare old.pex old.pex --format markdown", "merge old.pex old.pex"]
    commands += [f"export old.pex --to {name}" for name in EXPORTS if not EXPORTS[name].lacks(old)]
    commands = [*map(str.split, commands), ["query", "old.pex", "SELECT command FROM jobs"]]
    for number, arguments in enumerate(commands):
        pex.in_process(*arguments, "--output", f"out{number}.file")
    outputs = [path.read_bytes() for path in pex.cwd.glob("out*")]
    outputs = [gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data for data in outputs]
    assert len(outputs) == len(commands) and sum(b"ann:***@db" in data for data in outputs) >= 6
    assert not any(SECRET.encode() in data for data in outputs)


def test_files_are_for_their_owner_alone(pex, compile_c):
    writer.write_collection(collection(call("f", cpu=1)), pex.cwd / "run.pex", replace=False)
    program = compile_c("child", "-g", PROGRAMS / "static_child.c")
    commands = ["view run.pex --no-open", "report run.pex", "export run.pex --to sqlite", f"index {program}"]
    umask = os.umask(0)
    try:
        for number, command in enumerate(commands):
            pex.in_process(*command.split(), "--output", number)
            assert stat.S_IMODE((pex.cwd / str(number)).stat().st_mode) == 0o600, command
    finally:
        os.umask(umask)
