"""`pex cl` on a library, on hand-built collections and on a real job."""

import csv
from contextlib import chdir

import pytest
from click.testing import CliRunner

from pex.cli.main import pex as commands
from pex.model.errors import PexError
from pex.records.writer import write_collection
from tests.analysis.build import call, collection
from tests.analysis.profiles import profiled
from tests.analysis.traces import event, traced
from tests.command import PEX


@pytest.fixture
def cl(pex):
    """For commands that start no session."""

    def run(*arguments, **options):
        with chdir(pex.cwd):
            return CliRunner().invoke(commands, ["cl", *arguments], env=pex.env, catch_exceptions=False, **options)

    return run


@pytest.fixture
def stored(pex):
    (pex.library / "collections").mkdir(parents=True)
    made = {
        "CALLS": collection(call("main", call("often", calls=9, cpu=1), call("slow", cpu=30))),
        "SAMPLES": profiled(),
        "EVENTS": traced(event("open", "main", "/tmp/a")),
    }
    for name, each in made.items():
        write_collection(each, pex.library / "collections" / f"{name}.pex", replace=False)


def names(folder):
    return sorted(path.stem for path in folder.iterdir())


def test_add_change_and_remove(pex, cl):
    cl("ADDPEXDFN PAY1 DTAORG(*HIER) JOB(PAY*)\nADDPEXDFN PAY2\nADDPEXDFN OTHER")
    assert "Dropped DTAORG" in cl("CHGPEXDFN", "pay1", "TYPE(*PROFILE) JOB(*SAME)").stderr
    assert (pex.shown("PAY1")["type"], pex.shown("PAY1")["job"]) == ("*PROFILE", ["PAY*"])
    with pytest.raises(PexError, match="line 1, column 1: ADDPEXDFN failed: PAY1 already exists"):
        cl("ADDPEXDFN PAY1")
    cl("--replace", "ADDPEXDFN PAY1")
    assert pex.shown("PAY1")["job"] == "*ALL"
    with pytest.raises(PexError, match="no definition NEW"):
        cl("CHGPEXDFN NEW MAXSTG(500)")
    cl("RMVPEXDFN PAY*")
    assert names(pex.library / "definitions") == ["OTHER"]


def test_a_definition_that_hides_a_shipped_one_takes_nothing_from_it(pex, cl):
    cl("ADDPEXDFN CALLTREE")
    assert pex.shown("CALLTREE")["dtaorg"] == "*FLAT"
    cl("RMVPEXDFN *ALL")
    assert pex.shown("CALLTREE")["dtaorg"] == "*HIER"


def test_what_show_prints_makes_the_definition_again(pex, cl):
    before = pex.shown("DISKTRACE")
    cl("-", input=pex.in_process("show", "DISKTRACE", "--format", "cl"))
    assert names(pex.library / "definitions") == ["DISKTRACE"]
    assert pex.shown("DISKTRACE") == before


def test_nothing_runs_if_there_is_a_mistake_or_only_a_check(pex, cl):
    (pex.cwd / "a.clp").write_bytes(b"\xef\xbb\xbfADDPEXDFN A\r\nSTRPEX A DFM(A)\r\n")
    assert pex("cl", "a.clp", status=2).stderr == "pex: a.clp:2:10: STRPEX has no parameter DFM. Did you mean DFN?\n"
    assert "no mistakes" in cl("--check", "ADDPEXDFN A").stderr
    assert not pex.library.exists()


def test_a_file_that_cannot_be_read(pex, cl):
    (pex.cwd / "a.clp").write_bytes("ADDPEXDFN A".encode("cp037"))
    with pytest.raises(PexError, match="not UTF-8"):
        cl("a.clp")
    with pytest.raises(PexError, match=r"There is no file b\.clp"):
        cl("b.clp")


@pytest.mark.parametrize(
    ("parameters", "arguments"),
    [
        ("CALLS", "CALLS"),
        ("CALLS QPEXDATA *BASIC", "CALLS --type task"),
        ("CALLS STATSOPT(*INVCNT *BLANK)", "CALLS --sort calls"),
        ("CALLS STATSOPT(*PGMNAME *MODULE)", "CALLS --sort program --by module"),
        ("SAMPLES TYPE(*PROFILE) PROFILEOPT(*SAMPLECOUNT *PROCEDURE 12)", "SAMPLES --by procedure --min-percent 12"),
        ("SAMPLES PROFILEOPT(*ADDRESS *NONE)", "SAMPLES --by instruction --sort address"),
        ("EVENTS TYPE(*TRACE) TRACEOPT(*TASK)", "EVENTS --type trace --by thread"),
    ],
)
def test_reports_are_those_of_pex_report(pex, cl, stored, parameters, arguments):
    assert cl(f"PRTPEXRPT {parameters}").stdout == pex.in_process("report", *arguments.split())


def test_an_outfile_is_replaced_only_on_request(pex, cl, stored):
    command = "PRTPEXRPT CALLS STATSOPT({}) OUTPUT(*OUTFILE) OUTFILE(QTEMP/OUT)"
    cl(command.format("*CPU"))
    with pytest.raises(PexError, match="already exists"):
        cl(command.format("*INVCNT"))
    assert next(csv.DictReader((pex.cwd / "OUT.csv").read_text().splitlines()))["procedure"] == "slow"
    cl(command.format("*INVCNT") + " OUTMBR(*FIRST *REPLACE)")
    assert next(csv.DictReader((pex.cwd / "OUT.csv").read_text().splitlines()))["procedure"] == "often"


def test_deleting_takes_only_collections(pex, cl, stored):
    (pex.library / "collections" / "CALLS.pex").rename(pex.cwd / "calls.pex")
    (pex.cwd / "tool.pex").write_text("#!/usr/bin/env python\n")
    assert "often" in cl("PRTPEXRPT CALLS './'").stdout
    cl("DLTPEXDTA *ALL DTALIB('./')\nDLTPEXDTA samples")
    assert (names(pex.cwd), names(pex.library / "collections")) == (["tool"], ["EVENTS"])
    with pytest.raises(PexError, match="There is no collection SAMPLES"):
        cl("DLTPEXDTA SAMPLES")


@pytest.mark.slow
def test_a_session_on_a_job_whose_names_are_in_lower_case(pex, cl, stored, start_named):
    job = start_named("payroll.py")
    cl("ADDPEXDFN PAY JOB(PAYROLL*)\nADDPEXFTR ONLY PGMTRG(PAYROLL *ALL WANTED)")
    pex("cl", "STRPEX CALLS *INZONLY DFN(PAY) FTR(ONLY)")
    job("wanted(1)")
    pex("cl", "STRPEX CALLS *RESUME")
    job.await_hooks()
    job("wanted(1), wanted(1), is_hooked()")
    refused = pex("cl", "ENDPEX CALLS OPTION(*SUSPEND)\nENDPEX CALLS", status=2)
    assert "RPLDTA(*YES)" in refused.stderr
    job("wanted(1)")
    assert "wanted" in pex("cl", "ENDPEX CALLS RPLDTA(*YES)\nPRTPEXRPT CALLS TYPE(*STATS)").stdout
    calls = {row["procedure"]: row["calls"] for row in pex.report("CALLS")["rows"]}
    assert calls["wanted"] == 2 and "is_hooked" not in calls
    cl("RMVPEXFTR ONLY")
    assert names(pex.library / "filters") == names(pex.library / "sessions") == []


def test_the_current_job_is_the_shell(pex, namespace):
    (pex.cwd / "begin.cl").write_text("ADDPEXDFN ME JOB(*)\nSTRPEX ME DFN(ME)")
    script = f"{PEX} cl begin.cl && sleep 0.01 && {PEX} cl 'ENDPEX ME DTAMBR(MINE)'; exit $?"
    result = pex.plainly("sh", "-c", script)
    assert result.returncode == 0, result.stderr
    assert "sleep" in {row["job"] for row in pex.report("MINE", "--type", "task")["rows"]}
