"""Memory that no allocator reports, and each job's books beside the kernel's peak."""

import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.runner.attach.job import Job, stop
from tests.sanitized import unless_sanitized

PROGRAMS = Path(__file__).with_name("programs")
MB = 2**20
has_exact_books = unless_sanitized("the runtime's own pages are among the job's")
finds_mappings = unless_sanitized("a mapping that was not seen being made is taken for the runtime's")


@pytest.fixture
def run(pex, built):
    program = built(PROGRAMS / "maps_its_own.c", "gcc -O1")
    return lambda scenario, definition="MEMORY", **options: pex.unnoticed(
        program, scenario, definition=definition, **options
    )


def megabytes(outcome, column, *options):
    """By procedure, without the C library's few small blocks."""
    found = Counter()
    for row in outcome.rows("--type", "heap", *options):
        found[row["procedure"]] += row[column] / MB
    return {name: size for name, size in found.items() if size > 0.1}


def parts(outcome, pid=None):
    rows = outcome.rows("--type", "memory")
    rows = [row for row in rows if row["pid"] == (pid or rows[0]["pid"])]
    (job,) = [job for job in outcome.jobs if job["pid"] == rows[0]["pid"]]
    assert sum(row["resident_bytes"] for row in rows) == rows[0]["peak_memory_bytes"] == job["peak_memory_bytes"]
    return Counter({row["part"]: row["resident_bytes"] / MB for row in rows})


@pytest.mark.parametrize(
    ("scenario", "definition", "status"),
    [("arena", "MEMORY", 0), ("arena", "HEAPEVENTS", 0), ("sandboxed", "MEMORY", 0), ("killed", "MEMORY", 137)],
)
def test_pages_go_to_the_procedure_that_wrote_them(run, scenario, definition, status):
    outcome = run(scenario, definition, status=status)
    assert (
        megabytes(outcome, "peak_bytes") == megabytes(outcome, "unfreed_bytes") == {"fill_first": 16, "fill_second": 8}
    )
    assert megabytes(outcome, "still_mapped_bytes") == {"reserve": 1024}
    assert parts(outcome)["unexplained"] < 2


@pytest.mark.parametrize(("scenario", "size"), [("arena", 24), ("descends", 1)])
def test_pages_and_deep_recursions_are_in_the_one_tree(run, scenario, size):
    rows = run(scenario).rows("--type", "heap", "--tree")
    held = [row["cum_unfreed_bytes"] / MB for row in rows if row["procedure"] in ("_start", "main")]
    assert held == pytest.approx([size, size], abs=0.01)


@pytest.mark.parametrize(("scenario", "has_pages"), [("arena", True), ("descends", False)])
def test_only_the_shares_of_pages_are_called_estimates(pex, run, scenario, has_pages):
    text = " ".join(pex.in_process("report", run(scenario).collection).split())
    assert ("held about" in text, "its split is estimated" in text) == (has_pages, has_pages)


def test_pages_do_not_go_to_the_next_procedure_that_allocates(run):
    left = megabytes(run("interleaves"), "unfreed_bytes")
    assert sum(left.values()) == pytest.approx(64, abs=0.5)
    assert left.get("only_allocates", 0) < left.get("takes_page", 0) + left.get("interleaves", 0)


def test_memory_that_is_given_back_is_credited(run):
    outcome = run("gives_back")
    assert megabytes(outcome, "peak_bytes") == {"fill_first": 16, "fill_second": 8}
    assert megabytes(outcome, "unfreed_bytes") == {"fill_first": 16 - 4 - 2, "fill_second": 8 - 3}
    assert megabytes(outcome, "still_mapped_bytes") == {"reserve": 1024 - 4}


def test_lazily_freed_pages_count_again_once_they_are_written(run):
    left = megabytes(run("reuses"), "unfreed_bytes")
    assert sum(left.values()) == pytest.approx(8, abs=0.5)  # The kernel marks such pages in batches.


def test_parts_of_mappings_are_unmapped_covered_and_moved(run):
    outcome = run("remaps")
    assert megabytes(outcome, "unfreed_bytes") == {"fill_first": 16 - 1 - 2, "cover": 2, "enlarge": 8}
    assert megabytes(outcome, "mapped_bytes") == {"reserve": 24, "cover": 2, "enlarge": 40}
    assert megabytes(outcome, "still_mapped_bytes") == {"reserve": 16 - 1 - 2, "cover": 2, "enlarge": 40}


@pytest.mark.parametrize(
    "scenario", ["moves_break", "calls_syscall", pytest.param("calls_kernel", marks=finds_mappings)]
)
def test_memory_from_elsewhere_than_mmap(run, scenario):
    outcome = run(scenario)
    assert megabytes(outcome, "peak_bytes") == {"fill_first": 16}
    assert megabytes(outcome, "unfreed_bytes") == {"fill_first": 12}


@has_exact_books
def test_blocks_are_not_counted_twice_and_untouched_ones_are_told(pex, run):
    outcome = run("has_only_blocks")
    assert sum(megabytes(outcome, "peak_bytes").values()) == pytest.approx(16 + 8 + 64, abs=0.01)
    books = parts(outcome)
    assert books["untouched"] == pytest.approx(8 - 64, abs=0.1)
    assert books["slack"] < 0.5
    assert books["unexplained"] < 2
    text = pex.in_process("report", outcome.collection)
    assert "allocated, but never touched" in text
    assert "unexplained" in text


@has_exact_books
def test_free_and_untouched_blocks_do_not_cancel_out(run):
    books = parts(run("has_holes"))
    assert (books["untouched"], books["slack"], books["other_time"]) == pytest.approx((-8 - 32, 16, 0), abs=0.6)


@has_exact_books
def test_a_heap_that_peaked_at_another_time_is_not_called_untouched(run):
    books = parts(run("peaks_twice"))
    found = [books[part] for part in ("heap", "other_time", "untouched", "slack")]
    assert found == pytest.approx([256, 40 - 256, 16 - 40, 0], abs=0.5)


@has_exact_books
def test_a_pool_has_inherited_and_shared_pages_once(run):
    outcome = run("forks")
    assert megabytes(outcome, "unfreed_bytes") == {"fill_first": 16, "fill_second": 2 * 8, "reserve": 4}
    child = parts(outcome, outcome.jobs[1]["pid"])
    assert (child["heap"], child["shared"], child["before"]) == pytest.approx((8, 4, 16), abs=0.5)


def test_the_books_are_those_of_the_larger_program_of_an_exec(run):
    outcome = run("executes")
    assert (parts(outcome)["heap"], megabytes(outcome, "unfreed_bytes")) == (pytest.approx(24, abs=0.01), {})


def test_a_job_that_is_killed_while_it_fills_a_mapping_shows_that(run):
    outcome = run("killed_at_work", status=137)
    assert megabytes(outcome, "peak_bytes") == {"reserve": pytest.approx(256, abs=2)}
    assert "killed while its memory grew" in outcome.warnings


def test_a_profile_charges_the_path_that_mapped(pex, run):
    outcome = run("arena", pex.define(type="*PROFILE", heap=10**9))
    assert megabytes(outcome, "peak_bytes") == {"reserve": 24}


@pytest.mark.slow
@pytest.mark.parametrize("keys", [None, {"type": "*PROFILE", "heap": 2**16}, "HEAPEVENTS"], ids=str)
def test_a_librarys_own_threads_work_for_the_python_code_that_waits(pex, keys):
    pytest.importorskip("polars")
    pex.may_lose_cpu = True
    definition = pex.define(**keys) if isinstance(keys, dict) else keys or "MEMORY"
    outcome = pex.unnoticed(sys.executable, PROGRAMS / "builds_frame.py", definition=definition)
    held = megabytes(outcome, "peak_bytes", "--charge-back")
    assert held["build"] == pytest.approx(int(outcome.process.stdout) / MB, rel=0.05)


@finds_mappings
def test_an_attached_job_is_charged_only_with_new_pages(pex, python):
    job = Job(pex, python)
    try:
        source = "import mmap\ndef fill(a, b):\n for at in range(a << 20, b << 20, 4096): pages[at] = 1"
        job(f"exec({source!r}, globals())")
        job("bool(bytearray(b'x' * (100 << 20)))")
        job("globals().update(pages=mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE | 0x4000))")  # MAP_NORESERVE
        job("[pages.madvise(mmap.MADV_NOHUGEPAGE), fill(0, 16)]")
        job.attach(definition="MEMORY")
        job.await_hooks()
        job("[fill(16, 48), time.sleep(0.01), f()]")
        outcome = stop(pex)
        assert megabytes(outcome, "unfreed_bytes") == {"fill": pytest.approx(32, abs=0.1)}
        books = parts(outcome)
        assert books["before"] > 16
        assert books["earlier_peak"] > 100 - 48 - books["pex"]
        job("fill(48, 50)")
        job.finish()
    finally:
        job.close()


def test_an_arena_from_before_the_attach_counts_once_as_it_grows(pex, python):
    job = Job(pex, python)
    try:
        source = "def keep():\n for _ in range(200): kept.append(b'x' * 100_000); time.sleep(0.001)"
        job(f"exec({source!r}, globals())")
        job("globals().update(kept=[], pool=__import__('concurrent.futures').futures.ThreadPoolExecutor(1))")
        job("len(pool.submit(bytes, 100_000).result())")
        job.attach(definition="MEMORY")
        job.await_hooks()
        job("[pool.submit(keep).result(), f()]")
        assert megabytes(stop(pex), "unfreed_bytes") == {"keep": pytest.approx(200 * 100_000 / MB, abs=0.1)}
        job.finish()
    finally:
        job.close()
