"""What a definition's TOML means."""

import pytest

from pex.definition.model import Definition
from pex.definition.selection import JobPattern, ProgramEntry, ProgramPattern
from pex.definition.toml import from_toml, read_definition

TRACE = 'type = "*TRACE"\n'


def read(text):
    return from_toml(text, origin="pay.toml", default_name="pay")


def test_defaults():
    definition = read('type = "*STATS"')
    assert definition == Definition.model_construct(name="PAY")
    assert (definition.jobs, definition.threads, definition.programs, definition.trigger) == ((), (), (), None)
    assert (definition.hierarchical, definition.merge_jobs, definition.builtins) == (False, True, False)
    assert definition.max_storage_kb == 100_000
    assert definition.events == set()


def test_keys_and_special_values_ignore_case_and_the_star():
    definition = read('DFN = "night"\nType = "stats"\nDTAORG = " *hier "\nmrgjob = "no"\nTASKS = "all"')
    assert definition == Definition.model_construct(name="NIGHT", organization="*HIER", merge_jobs=False)


def test_profile_keys():
    definition = read('type = "profile"\nprftype = "job"\ninterval = 0.1\nsvc = true')
    assert (definition.whole_stacks, definition.interval_ms, definition.system_calls) == (True, 0.1, True)


@pytest.mark.parametrize(
    ("given", "on"), [("true", True), ('"*YES"', True), ('"True"', True), ("1", True), ('"no"', False), ("0", False)]
)
def test_switches_read_both_spellings(given, on):
    definition = read(f"builtins = {given}\nmrgjob = {given}")
    assert definition.builtins is definition.merge_jobs is on


@pytest.mark.parametrize("given", ["200000", "200_000", '"200000"', "2e5", "200000.0"])
def test_numbers(given):
    assert read(f"maxstg = {given}").max_storage_kb == 200_000


@pytest.mark.parametrize(
    ("given", "jobs"),
    [
        ('"*ALL"', ()),
        ('["all"]', ()),
        ('"*"', ()),
        ('"*ALL/*ALL/*ALL"', ()),
        ('"*payroll*"', (JobPattern(name="*payroll*"),)),
        ('"*allocator"', (JobPattern(name="*allocator"),)),
        ('"Web Content"', (JobPattern(name="Web Content"),)),
        ('["batch/*ALL", "x", "x"]', (JobPattern(user="batch"), JobPattern(name="x"))),
        ('"004711/APPUSER/ORDERS"', (JobPattern(pid="4711", user="APPUSER", name="ORDERS"),)),
        ('"*ALL/all/BILLING*"', (JobPattern(name="BILLING*"),)),
    ],
)
def test_jobs(given, jobs):
    assert read(f"job = {given}").jobs == jobs


def test_a_job_matches_by_any_of_its_names():
    (job,) = read('job = "047*/APP/PAY*"').jobs
    assert job.matches(4711, "app", ["python3", "payroll.py"])
    assert not job.matches(4711, "app", ["python3", "repay"])
    assert not job.matches(1471, "app", ["payroll"])
    assert not job.matches(4711, "root", ["payroll"])
    assert JobPattern(pid="7").matches(7, "root", [])


def test_threads():
    assert read('task = "*NONE"').threads == ()
    assert read('task = ["Thread-1 (work)", "pool*"]').threads == ("Thread-1 (work)", "pool*")


@pytest.mark.parametrize(
    ("given", "pattern"),
    [
        ('"app"', ProgramEntry(program="app")),
        ('"*"', ProgramEntry()),
        (
            '["MYLIB/MYPGM MYMODULE MYPROCEDURE"]',
            ProgramEntry(program="MYLIB/MYPGM", module="MYMODULE", procedure="MYPROCEDURE"),
        ),
        ('"*ALL/app *ALL run"', ProgramEntry(program="app", module="*", procedure="run")),
        ('"/opt/all/*ALL"', ProgramEntry(program="/opt/all/*")),
        (
            '"app  a.cc  ns::f(int, char const*)"',
            ProgramEntry(program="app", module="a.cc", procedure="ns::f(int, char const*)"),
        ),
        ('{ Program = "my app", PANE = 16 }', ProgramEntry(program="my app", pane=16)),
        ('[{ procedure = "operator new" }]', ProgramEntry(procedure="operator new")),
    ],
)
def test_programs(given, pattern):
    assert read(f'type = "*PROFILE"\npgm = {given}').programs == (pattern,)


def test_trigger():
    assert read('trigger = "app app.tax compute"').trigger == ProgramPattern(
        program="app", module="app.tax", procedure="compute"
    )
    assert read('trigger = "none"').trigger is None


@pytest.mark.parametrize(
    ("keys", "events"),
    [
        ("", {"call", "return", "exception"}),
        ('trctype = "heap"', {"alloc", "free", "gc"}),
        ('trctype = "*FILEOPEN, *TASKSWT"', {"open", "switch"}),
        ('dskevt = "*ALL"', {"open", "read", "write", "sync"}),
        ('trctype = "*FILEOPEN"\nsyncevt = ["wait", "*LOCK"]', {"open", "wait", "lock"}),
        ('basevt = "*PMCO"\ninterval = 0.5', {"sample"}),
        ('stgevt = ["allocate", "resize"]\njrnevt = "*NONE"', {"alloc"}),
    ],
)
def test_traced_events(keys, events):
    assert read(TRACE + keys).events == events


def test_an_event_key_implies_sltevt():
    assert read(TRACE + 'faultevt = "*ALL"').select_events
    assert not read(TRACE + 'faultevt = "*NONE"').select_events


def test_a_file_from_windows(tmp_path):
    path = tmp_path / "night run.toml"
    path.write_bytes('text = "Café"\r\ndtaorg = "*HIER"\r\n'.encode("utf-8-sig"))
    assert read_definition(path) == Definition.model_construct(name="NIGHT_RUN", text="Café", organization="*HIER")


@pytest.mark.parametrize(
    ("written", "sample_bytes"),
    [
        *((every_block, 0) for every_block in ("true", '"*YES"', "1")),
        *((f'"{size}"', 524288) for size in ("524288", "524,288", "512k", "512 KB", "512KiB", "0.5M", "524288 bytes")),
        ("524_288", 524288),
        ('"1 gb"', 2**30),
    ],
)
def test_heap_takes_sizes_as_people_write_them(written, sample_bytes):
    for type_ in ("stats", "profile"):
        definition = read(f'type = "{type_}"\nheap = {written}')
        assert (definition.tracks_heap, definition.heap_sample_bytes) == (True, sample_bytes)


def test_a_trace_of_allocations_tracks_the_heap():
    texts = ("heap = false", TRACE, TRACE + 'trctype = "*HEAP"')
    assert [read(text).tracks_heap for text in texts] == [False, False, True]
