"""A job goes by its pid and its start time, which a forked child learns as cheaply as it can."""

from pathlib import Path

from pex.abi.session import JournalKind
from pex.session.journal import entries


def test_forked_child_has_the_kernels_start_time_mostly_without_reading_it(pex, built):
    program, areas = built(Path(__file__).with_name("programs") / "start_times.c"), pex.keep_areas_in_sight()
    outcome = pex.collect("sh", "-c", '"$0" && cp "$1"/*/*/journal .', program, areas)
    children = [tuple(map(int, line.split())) for line in outcome.process.stdout.splitlines()]
    journal = entries((pex.cwd / "journal").read_bytes())
    announced = {(entry.pid, entry.born) for entry, _ in journal if entry.kind == JournalKind.JOB_FORKED}
    assert len(children) == 200
    assert {(pid, born) for pid, born, _ in children} <= announced
    assert min(reads for _, _, reads in children) == 0
