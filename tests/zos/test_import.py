"""Accounting records become the right tree, with the figures that independent readers give."""

import random
from datetime import datetime

import pytest
from adapya.base.defs import Abuf
from adapya.base.smfrecordz import Smf30, Smf30cas, Smf30id

from pex.analysis.reports import flat_rows, tree_rows
from pex.model.errors import PexError
from tests.records.examples import File, plain
from tests.zos import made
from tests.zos.made import DAY, HOUR, MQ, NIGHT, imported, queue, record, step, thread

HUNDREDTH = 10_000
SECOND = 1_000_000


def paths(collection, *columns):
    found, above = {}, []
    for row in tree_rows(collection):
        above[row["depth"] :] = [row["procedure"]]
        found[" ".join(above)] = tuple(row[column] for column in columns)
    return found


def only_step(*records, columns=("calls", "cum_cpu_us", "cum_elapsed_us")):
    return paths(imported(*records), *columns)["SYSA PAYROLL CALC PAYCALC"]


def cpu(hundredths):
    return (hundredths, 0, 0, 0, 0, 0, 0)


def test_the_tree_of_steps():
    collection = imported(*NIGHT)
    columns = ("cum_calls", "cum_cpu_us", "cum_ziip_us", "cum_elapsed_us", "cum_sync_io", "cum_faults", "cum_page_outs")
    calc = (1, 1_450_000, 500_000, 3600 * SECOND, 5000, 7, 2)
    printing, copy = (1, SECOND, 0, 9 * SECOND, 40, 0, 0), (1, SECOND, 0, 3600 * SECOND, 0, 0, 0)
    payroll = tuple(map(sum, zip(calc, printing, strict=True)))
    assert paths(collection, *columns) == {
        **dict.fromkeys(["SYSA", "SYSA PAYROLL"], payroll),
        **dict.fromkeys(["SYSA PAYROLL CALC", "SYSA PAYROLL CALC PAYCALC"], calc),
        **dict.fromkeys(["SYSA PAYROLL PRINT", "SYSA PAYROLL PRINT IEBGENER"], printing),
        **dict.fromkeys(["SYSB", "SYSB BACKUP", "SYSB BACKUP COPY", "SYSB BACKUP COPY IEBGENER"], copy),
        "SYSB BACKUP CHECK": (0,) * 7,
    }
    jobs = [(job.system, job.job_id, job.user, job.exit_status, job.abend) for job in collection.jobs]
    assert jobs == [("SYSA", "JOB00042", "ANN", 4, ""), ("SYSB", "JOB00043", "ANN", None, "S0C7")]
    assert (collection.started.replace(tzinfo=None), collection.elapsed_ns) == (datetime(2025, 3, 1, 11), 3609 * 10**9)
    assert (collection.warnings, collection.intact) == ([], True)


def decoded(kind, data):
    buffer = Abuf(len(data) + 512)
    buffer[: len(data)] = data
    return kind(buffer=buffer)


def test_random_bytes_in_each_field_are_read_as_adapya_reads_them():
    dice, records, expected = random.Random(30), [], {}
    for number in range(40):
        data = bytearray(step(f"J{number}", f"S{dice.getrandbits(20)}", f"P#{number}", start=dice.randrange(12 * HOUR)))
        header = decoded(Smf30, data)
        data[header.cof : header.cof + header.cln] = bytes(
            dice.randrange(256) * (at % 4 > 0) for at in range(header.cln)
        )
        names, times = decoded(Smf30id, data[header.iof :]), decoded(Smf30cas, data[header.cof :])
        parts = (times.cpt, times.cps, times.icu, times.isb, times.iip, times.rct, times.hpt)
        assert header.dte == names.std
        figures = (sum(parts) * HUNDREDTH, times.toz * HUNDREDTH, (header.tme - names.sit) * HUNDREDTH)
        expected[f"{header.sid} {names.jbn} {names.stm} {names.pgm}"] = figures
        records.append(data)
    collection = imported(*records)
    found = paths(collection, "cum_cpu_us", "cum_ziip_us", "cum_elapsed_us")
    assert {path: figures for path, figures in found.items() if path.count(" ") == 3} == expected
    assert (collection.jobs[-1].job_id, collection.jobs[-1].user) == (names.jnm, names.rud)


@pytest.mark.parametrize("order", [1, -1])
def test_intervals_count_only_where_there_is_no_total(order):
    intervals = [step(subtype=2, cpu=cpu(30), time=11 * HOUR + 500), step(subtype=3, cpu=cpu(40))]
    assert only_step(*intervals[::order]) == (1, 700_000, 3600 * SECOND)
    assert only_step(*[*intervals, step(cpu=cpu(75)), step(subtype=5)][::order]) == (1, 750_000, 3600 * SECOND)


def test_a_task_that_began_long_before_the_dump_and_is_still_running():
    records = [step(subtype=2, start_day=DAY - 30, interval=n * HOUR, time=(n + 1) * HOUR) for n in (3, 4)]
    assert only_step(*records, columns=("cum_cpu_us", "cum_elapsed_us", "unfinished")) == (2 * SECOND, 7200 * SECOND, 1)
    assert "sum of the intervals" in imported(*records).warnings[0]


def test_a_step_over_new_year():
    assert only_step(step(start_day=124_366, start=23 * HOUR, day=125_001, time=HOUR))[2] == 7200 * SECOND


def test_continuations_and_repeats_are_not_steps():
    records = [step(), step(sizes={"processor": 0}, time=12 * HOUR + 1), step()]
    assert only_step(*records) == (1, SECOND, 3600 * SECOND)
    assert "twice" in imported(*records).warnings[0]


def test_runs_of_a_job_add_up_by_name_and_stay_apart_as_jobs():
    records = [step(), step(job_id="JOB00099"), step(read_at=2 * HOUR)]
    assert only_step(*records)[:2] == (3, 3 * SECOND)
    assert len(imported(*records).jobs) == 3


def test_substeps_follow_each_other():
    found = paths(imported(step(), step(program="BPXPRECP", substep=1, time=13 * HOUR)), "cum_elapsed_us")
    assert found["SYSA PAYROLL CALC"] == (7200 * SECOND,)


def test_names_of_steps_and_abends():
    collection = imported(step(calling="DAILY", code=0x8010, indicators=0x200), step(name="", number=2))
    assert {"SYSA PAYROLL DAILY.CALC", "SYSA PAYROLL (step 2)"} < set(paths(collection))
    assert collection.jobs[0].abend == "U0016"


def test_the_shorter_sections_of_older_releases():
    old = step(
        cpu=(1, 2, 3, 4, 5, 6, 7),
        ziip=9,
        blocks=77,
        sizes={"processor": 46, "io": 32, "identification": 116, "storage": 0},
    )
    assert only_step(old, columns=("cum_cpu_us", "cum_sync_io", "cum_faults")) == (100_000, 77, None)
    assert "cum_ziip_us" not in flat_rows(imported(old))[0]
    assert only_step(step(blocks=2**33 + 1), columns=["cum_sync_io"]) == (2**33 + 1,)


def test_a_faulty_record_is_left_out_and_said_to_be():
    collection = imported(step(), made.segment(step("OTHER")[4:300]), step("UNDATED", day=125_999))
    assert ([job.name for job in collection.jobs], collection.intact) == (["PAYROLL"], False)
    assert "left out: 2. In record 2, " in collection.warnings[0]


def test_figures_that_cannot_be_true():
    with pytest.raises(PexError, match="too large"):
        imported(step(blocks=2**64 - 1))


def test_the_tree_of_mq_calls():
    assert paths(imported(*MQ), "cum_calls", "cum_cpu_us", "cum_elapsed_us") == {
        "CICSA": (108, 1683, 11_119),
        "CICSA REPLIES": (50, 900, 2000),
        "CICSA REPLIES MQPUT1": (50, 900, 2000),
        "CICSA ORDERS": (58, 783, 9119),
        "CICSA ORDERS MQGET": (55, 770, 9100),
        "CICSA ORDERS MQOPEN": (1, 10, 15),
        "CICSA ORDERS MQINQ": (2, 3, 4),
        **dict.fromkeys(["QM01CHIN", "QM01CHIN ORDERS", "QM01CHIN ORDERS MQPUT"], (55, 600, 800)),
    }


def test_a_short_queue_section_has_only_its_first_calls():
    found = paths(imported(thread("OLD", queue("Q", size=310, get=(3, 4, 5), put=(6, 7, 8)))), "calls")
    assert found == {"OLD": (None,), "OLD Q": (None,), "OLD Q MQGET": (3,)}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("TEST116", {"MQOPEN": (2, 158), "MQCLOSE": (2, 23), "MQPUT": (2, 206)}),
        ("TESTCHL", {"MQOPEN": (22, 574), "MQCLOSE": (22, 349), "MQGET": (1122, 38776), "MQPUT": (1100, 38610)}),
    ],
)
def test_real_dumps_give_the_figures_of_ibms_formatter(name, expected):
    collection = imported(made.real(name))
    rows = flat_rows(collection)
    assert {row["procedure"]: (row["calls"], row["inline_cpu_us"]) for row in rows if row["calls"]} == expected
    assert collection.warnings == []


def test_both_types_in_one_dump(tmp_path):
    both, file = imported(*NIGHT, *MQ), File(tmp_path)
    assert "count it twice" in both.warnings[0]
    assert plain(file.read(file.bytes_of(both))) == plain(both)
    assert plain(imported(*NIGHT, *MQ, types=[30])) == plain(imported(*NIGHT))


@pytest.mark.parametrize(
    ("records", "advice"),
    [
        ([record(2), record(115, 1), thread("IDLE")], r"CLASS\(3\).* 2, 115, 116"),
        ([step(subtype=5)], "none of their steps"),
    ],
)
def test_nothing_to_import(records, advice):
    with pytest.raises(PexError, match=f"nothing to import.*{advice}"):
        imported(*records)


def test_the_command(pex):
    (pex.cwd / "last night.smf").write_bytes(b"".join(NIGHT + MQ))
    pex.in_process("import", "last night.smf", "--type", "116")
    assert pex.report("last_night")["collection"]["jobs"] == 2
    pex.in_process("import", "last night.smf", "--output", "all.pex", "--name", "all")
    assert pex.report("all.pex")["collection"]["jobs"] == 4
    with pytest.raises(PexError, match="already exists"):
        pex.in_process("import", "last night.smf")
    with pytest.raises(PexError, match="another name"):
        pex.in_process("import", "last night.smf", "--output", "last night.smf", "--replace")
