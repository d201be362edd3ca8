"""Reports on an imported collection speak of z/OS, and have only what SMF measures."""

import re
from itertools import product

import pytest

from pex.analysis.compare.runs import read_runs
from pex.analysis.merge.collections import merge
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from pex.records.writer import write_collection
from pex.render.exports.request import Request
from pex.render.exports.table import export
from pex.render.formats.table import FORMATS
from pex.render.page import Page
from tests.records.examples import small
from tests.zos.made import MQ, NIGHT, imported, step

STEPS, BOTH = imported(*NIGHT), imported(*NIGHT, *MQ)
LINUX = re.compile(
    r"hook|\bpid|thread|process|overhead|kernel|wait|joined|observed|\[0\]|None|procedure", re.IGNORECASE
)


def rows(collection=BOTH, **asked):
    return list(build_report(collection, Query(**asked)).data)


def table(collection=BOTH, **asked):
    return "".join(FORMATS["table"].render(build_report(collection, Query(screen=25, **asked)), Page()))


def test_no_table_speaks_of_what_was_never_there():
    shapes = [{}, {"view": "flat"}, {"view": "tree"}, {"type": "callers"}]
    groupings = [(), *[(word,) for word in ("system", "job", "step", "program", "connection", "queue", "call")]]
    narrowings = [{}, {"top": 2, "sort": "elapsed"}, {"match": ("nothing",)}]
    for shape, by, narrowing in product([*shapes, {"type": "task"}], [*groupings, ("job", "step")], narrowings):
        if shape in shapes or by in ((), ("job",)):
            text = table(**shape, by=by, **narrowing)
            assert not LINUX.search(text), text


def test_the_first_screen():
    lines = [" ".join(line.replace("█", "").split()) for line in table(STEPS).splitlines()]
    assert lines[:3] == [
        "NIGHT: SMF records from z/OS, of SYSA, SYSB",
        "From 2025-03-01 11:00, for 60.1 min · 2 jobs · 3 steps",
        "3.45 s CPU · 500 ms zIIP · 2.00 h elapsed · 5,040 I/O blocks · 7 page-ins · 2 page-outs",
    ]
    assert "% CPU zIIP elapsed I/O blocks page-ins page-outs runs name" in lines
    assert "42.0 1.45 s 500 ms 60.0 min 5,000 7 2 1 │ └─ PAYCALC program" in lines


def test_a_large_dump_fits_one_screen_and_ranks_its_programs():
    text = table(imported(*(step(f"JOB{n}", program=f"PGM{n % 3}", cpu=(n + 1,) * 7) for n in range(200))))
    assert len(text.splitlines()) < 48
    assert "Programs with most CPU" in text


def test_what_smf_does_not_measure_is_absent():
    found = {row["procedure"]: row for row in rows()}
    for row in found.values():
        assert {row[name] for name in ("pid", "tid", "cum_wait_us", "cum_read_bytes", "cum_async_io")} == {None}
    assert (found["PAYCALC"]["cum_sync_io"], found["MQGET"]["cum_sync_io"]) == (5000, None)
    assert (found["ORDERS"]["calls"], found["ORDERS"]["cum_calls"]) == (None, 113)


def test_each_level_can_be_ranked():
    def ranked(word, **asked):
        return [row["procedure"] or row["job_id"] for row in rows(by=(word,), **asked)]

    assert ranked("program") == ["IEBGENER", "PAYCALC"]
    assert ranked("program", sort="io") == ["PAYCALC", "IEBGENER"]
    assert ranked("queue", sort="calls") == ["ORDERS", "REPLIES"]
    assert ranked("job") == ["JOB00042", "JOB00043", None, "TO.QM01"]
    assert "PRINT of PAYROLL" in table(by=("step",))


def test_jobs():
    (backup,) = rows(type="task", match=("job00043",))
    wanted = ("job", "system", "pid", "abend", "cpu_us", "ziip_us", "wait_us")
    assert [backup[name] for name in wanted] == ["BACKUP", "SYSB", None, "S0C7", 1_000_000, 0, None]
    assert re.search(r"CC 4 +PAYROLL \[JOB00042\]", table(type="task"))
    sums = rows(STEPS, type="task", by=("host",), match=("job00043",))
    assert {row["host"]: row["jobs"] for row in sums} == {"SYSA": 0, "SYSB": 1}


def test_dumps_merge_with_each_other_only():
    merged = merge([STEPS, imported(step(day=125_061, start_day=125_061, ziip=1))], ["a", "b"], "WEEK")
    (program,) = rows(merged, match=("PAYCALC",))
    assert (program["calls"], program["cum_cpu_us"], program["cum_ziip_us"]) == (2, 2_450_000, 510_000)
    for asked in ({}, {"type": "task"}, {"by": ("collection",)}, {"type": "task", "by": ("collection",)}):
        assert not LINUX.search(table(merged, **asked))
    with pytest.raises(PexError, match="a was imported from z/OS"):
        merge([STEPS, small()], ["a", "b"], "MIXED")


def test_two_nights_are_compared_at_any_level():
    def figures(**asked):
        base, _ = read_runs(STEPS, STEPS, Query(**asked), None)
        return {row["procedure"]: row[base.metric] for row in base.rows}

    assert figures() == {"IEBGENER": 2_000_000, "PAYCALC": 1_450_000}
    assert figures(by=("step",)) == {"CALC": 1_450_000, "PRINT": 1_000_000, "COPY": 1_000_000, "CHECK": 0}


def test_a_forbidden_program():
    assert build_report(STEPS, Query(forbid=("IEB*",))).gate_failed
    assert not build_report(STEPS, Query(forbid=("IDCAMS",))).gate_failed, "Its step was flushed."


@pytest.mark.parametrize(
    "asked",
    [
        {"by": ("thread",)},
        {"by": ("queue",)},
        {"type": "skipped"},
        {"type": "task", "view": "tree"},
        {"source": True},
        {"sort": "wait"},
    ],
    ids=str,
)
def test_what_the_records_cannot_tell_is_refused(asked):
    with pytest.raises(PexError, match=r"imported from z/OS|SMF does not measure"):
        rows(STEPS, **asked)


def test_levels_of_zos_are_refused_elsewhere():
    with pytest.raises(PexError, match="needs z/OS records"):
        rows(small(), by=("step",))


def test_only_a_collection_from_zos_loads_its_code(pex):
    write_collection(small(), pex.cwd / "linux.pex", replace=False)
    write_collection(STEPS, pex.cwd / "zos.pex", replace=False)
    pex.has_true_figures = False
    imports = {
        name: pex("report", name, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr for name in ("linux.pex", "zos.pex")
    }
    assert [name for name, text in imports.items() if "pex.zos" in text] == ["zos.pex"]


def test_a_parquet_export_offers_only_the_other_tables(tmp_path):
    pytest.importorskip("pyarrow")
    request = Request(STEPS, tmp_path / "night.parquet")
    export("parquet", request)
    assert "the table procedures. --table chooses another: paths, callers, jobs," in request.notes[0]
