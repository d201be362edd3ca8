"""The recorders of one process run side by side, each with its own store and task table."""

import mmap
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from pex.abi.libraries import PACKAGE
from pex.abi.recorder import RecorderKind
from pex.abi.session import SessionState
from pex.abi.store import KERNEL_CODE, CounterMetric, SamplerMetric, StoreHeader, StoreOption
from pex.arch.current import syscalls
from pex.collectors.syscalls.collector import usable_tracepoints
from pex.model.errors import PexError
from pex.recorder.binding import Recorder
from pex.recorder.control import await_backlog, await_state, has_writer, write_state
from pex.recorder.validation import read_sound_store

INTERVAL_NS = 1_000_000


def empty_store(path, **fields):
    header = StoreHeader(state=SessionState.COLLECTING, origin_ns=time.monotonic_ns(), storage_limit=1 << 22, **fields)
    path.write_bytes(bytes(header).ljust(mmap.PAGESIZE, b"\0"))
    return path


def born(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])


@pytest.fixture
def job():
    """After a line of input it makes 20,000 calls of getppid, answers, and waits for the end of its input."""
    code = "import os, sys; input(); [os.getppid() for _ in range(20000)]; print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


def test_the_sampler_and_the_counter_follow_one_job(tmp_path, job):
    try:
        tracepoints = usable_tracepoints()
    except OSError:
        pytest.skip("needs the privilege for the kernel's tracepoints")
    samples, calls = empty_store(tmp_path / "samples", interval_ns=INTERVAL_NS), empty_store(tmp_path / "calls")
    with ExitStack() as running:
        for kind, store in (RecorderKind.SAMPLER, samples), (RecorderKind.SYSCALL_COUNTER, calls):
            recorder = Recorder(kind, store, tracepoints=tracepoints)
            running.callback(recorder.end)
            assert recorder.follow(job.pid, born(job.pid)) == 0
        os.write(job.stdin.fileno(), b"\n")
        job.stdout.readline()
        assert await_backlog(calls)
    sampled, counted = read_sound_store(samples, INTERVAL_NS), read_sound_store(calls)
    assert [entry.pid for entry in sampled.jobs] == [entry.pid for entry in counted.jobs] == [job.pid]
    assert sampled.nodes["metrics"].sum() > 0
    of_getppid = counted.nodes[
        (counted.nodes["code_id"] == KERNEL_CODE)
        & (counted.nodes["detail"]["system_call"] == syscalls.NUMBERS["getppid"])
    ]
    assert of_getppid["metrics"][:, CounterMetric.SYSTEM_CALLS].astype(int).sum() == 20000


def test_one_sampler_at_a_time_and_a_failed_start_is_none(tmp_path):
    with pytest.raises(FileNotFoundError):
        Recorder(RecorderKind.SAMPLER, empty_store(tmp_path / "failed"), pool=tmp_path / "missing")
    assert not has_writer(tmp_path / "failed")
    for name in "first", "second":
        store = empty_store(tmp_path / name, interval_ns=INTERVAL_NS)
        with ExitStack() as running:
            running.callback(Recorder(RecorderKind.SAMPLER, store).end)
            with pytest.raises(PexError, match="already in a session"):
                Recorder(RecorderKind.SAMPLER, empty_store(tmp_path / "refused"))
            assert has_writer(store)
        assert not has_writer(store)


def test_a_wait_too_long_for_one_timed_sample_is_counted_whole(tmp_path, job):
    store = empty_store(tmp_path / "samples", interval_ns=1000, options=StoreOption.KEEP_TIMED_SAMPLES)
    with ExitStack() as running:
        sampler = Recorder(RecorderKind.SAMPLER, store)
        running.callback(sampler.end)
        os.write(job.stdin.fileno(), b"\n")
        job.stdout.readline()
        while Path(f"/proc/{job.pid}/stat").read_text().rpartition(")")[2].split()[0] != "S":
            time.sleep(0.01)
        sampler.follow(job.pid, born(job.pid))
        while not any(thread.intervals > 200_000 for thread in read_sound_store(store, 1000).threads):
            time.sleep(0.05)
        write_state(store, SessionState.STOPPED)
        await_state(store)
    sampled = read_sound_store(store, 1000)
    assert sampled.timed_samples["is_wait"].all() and not sampled.nodes["metrics"][:, SamplerMetric.WAIT_SAMPLES].any()
    assert sampled.timed_samples["count"].sum() == sampled.threads[0].intervals


def test_the_task_table_against_an_array(tmp_path, built):
    core = [PACKAGE / "recorder" / "core" / f"{name}.c" for name in ("base", "store", "tasks")]
    source = Path(__file__).with_name("programs") / "churns_tasks.c"
    program = built(source, "gcc -O1", "-D_GNU_SOURCE", f"-I{PACKAGE}", "-pthread", *map(str, core))
    assert subprocess.run([program, empty_store(tmp_path / "store")], check=False).returncode == 0


def test_own_id_of_a_thread_in_many_groups(built):
    core = [PACKAGE / "recorder" / "core" / f"{name}.c" for name in ("base", "proc")]
    source = Path(__file__).with_name("programs") / "reads_facts.c"
    program = built(source, "gcc -O1", "-D_GNU_SOURCE", f"-I{PACKAGE}", "-pthread", *map(str, core))
    status = subprocess.run([program], check=False).returncode
    if status == 99:
        pytest.skip("needs to set groups and make a PID namespace")
    assert status == 0
