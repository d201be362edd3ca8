"""What each command's parameters become."""

import re
from pathlib import Path

import pytest

from pex.definition.cl import actions
from pex.definition.cl.actions import Member
from pex.definition.cl.commands import COMMANDS
from pex.definition.model import KEYS, Definition
from pex.definition.selection import JobPattern, ProgramEntry
from tests.definition.cl.reading import OWN_JOB, action, definition, keys, program, refusal

ROOT = Path(__file__).parents[3]
SAMPLES = ROOT.parent / "shared" / "data" / "cl"
SELECTING = {"type": "*TRACE", "categories": ("*SLTEVT",), "select_events": True}
MEANT = {
    "ibm_mystats": Definition.model_construct(name="MYSTATS"),
    "ibm_pgmprof": Definition.model_construct(
        name="PGMPROF",
        type="*PROFILE",
        programs=(ProgramEntry(program="MYLIB/MYPGM", module="MYMODULE", procedure="MYPROCEDURE"),),
    ),
    "ibm_alljobprof": Definition.model_construct(name="ALLJOBPROF", type="*PROFILE", profile_type="*JOB"),
    "ibm_disktrace": Definition.model_construct(
        name="DISKTRACE", **SELECTING, disk_events=("*OPEN", "*READ", "*WRITE", "*SYNC"), max_storage_kb=500_000
    ),
    "ibm_heapevents": Definition.model_construct(
        name="HEAPEVENTS", type="*TRACE", categories=("*HEAP",), max_storage_kb=100_000
    ),
    "member_with_sequence_numbers": Definition.model_construct(
        name="BILLPROF",
        type="*PROFILE",
        profile_type="*JOB",
        jobs=(JobPattern(name="BILLING*"),),
        interval_ms=0.1,
        text="Billing's night run",
    ),
    "samples_as_trace": Definition.model_construct(
        name="ORDERTRC",
        **SELECTING,
        base_events=("*PMCO",),
        jobs=(JobPattern(pid="4711", user="APPUSER", name="ORDERS"),),
        interval_ms=0.5,
        max_storage_kb=100_000,
    ),
}


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs ../shared/data/cl")
@pytest.mark.parametrize("sample", MEANT)
def test_published_examples(sample):
    assert definition((SAMPLES / f"{sample}.cl").read_text()) == MEANT[sample]


@pytest.mark.parametrize(
    ("parameters", "keyword", "value", "noted"),
    [
        ("JOB(*)", "job", [OWN_JOB], "JOB"),
        ("JOB((A *ALL) (B (0001 0002) QBATCH))", "job", ["A", "B"], "JOB JOB"),
        ("PGM(A (*LIBL/B *N 'f(int)') (C D *PEP *SRVPGM))", "pgm", ["A", "B * f(int)", "C D"], "PGM PGM"),
        ("TYPE(*PROFILE) PGM((A *ALL *ALL *N 16))", "pgm", [{"program": "A", "pane": 16}], ""),
        ("PGM((A *ALL *ALL *N 4))", "pgm", ["A"], "PGM"),
        ("TRIGGER(A B C)", "trigger", "A B C", ""),
        (
            "TYPE(*TRACE) PGMEVT((*PRCENTRY *1) *PRCEXIT) MCHINST(*ALL)",
            "pgmevt",
            ["*CALL", "*RETURN"],
            "MCHINST PGMEVT",
        ),
        ("TYPE(*TRACE) TRCTYPE(*HEAP *DSKIO1) INTERVAL(*NONE)", "trctype", ["*HEAP", "*DSKIO1"], ""),
        ("TEXT(*BLANK) LSTALLJOB(*NO) ADDTHDOPT(*ALL)", "text", "", "LSTALLJOB ADDTHDOPT"),
        ("TEXT('*BLANK')", "text", "*BLANK", ""),
    ],
)
def test_definition_parameters_and_their_notes(parameters, keyword, value, noted):
    text = f"ADDPEXDFN X {parameters}"
    assert keys(text)[keyword] == value
    assert [re.match(r"line 1, column \d+: note on (\w+)", note)[1] for note in program(text).notes] == noted.split()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("CHGPEXDFN A TYPE(*SAME) JOB((*SAME)) MAXSTG(500)", actions.ChangeDefinition("A", {"maxstg": "500"})),
        ("RMVPEXDFN A*", actions.Remove("definition", Member("A*"))),
        ("RMVPEXDFN *ALL", actions.Remove("definition", Member("*"))),
        ("RMVPEXDFN ALL", actions.Remove("definition", Member("ALL"))),
        ("ADDPEXFTR F PGMTRG((A *N P))", actions.AddFilter("F", {"trigger": {"program": "A", "procedure": "P"}})),
        ("STRPEX S *N DFN(D) FTR(*NONE)", actions.Start("S", "D")),
        ("STRPEX S *INZONLY DFN(D) FTR(F)", actions.Start("S", "D", "F", suspended=True)),
        ("STRPEX S *RESUME", actions.Control("S", "resume")),
        ("ENDPEX S OPTION(*SUSPEND)", actions.Control("S", "suspend")),
        ("ENDPEX S OPTION(*STOP)", actions.Control("S", "suspend")),
        ("ENDPEX S DTAOPT(*DLT)", actions.Control("S", "discard")),
        ("ENDPEX S DTALIB(MINE) DTAMBR(*SSNID)", actions.Stop("S", Member("S"))),
        ("ENDPEX S DTALIB('./d') DTAMBR(M) RPLDTA(*YES)", actions.Stop("S", Member("M", Path("d")), replace=True)),
        ("ENDPEX S DTAOPT(*MGTCOL) MGTCOL(QPEXDATA/M)", actions.Stop("S", Member("M"))),
        ("PRTPEXRPT M *N *BASIC", actions.Print(Member("M"), ("--type=task",))),
        ("PRTPEXRPT M OUTPUT(*OUTFILE) OUTFILE(L/F)", actions.Print(Member("M"), ("--format=csv",), Path("F.csv"))),
        ("DLTPEXDTA M* QPEXDATA", actions.Remove("collection", Member("M*"))),
        ("DLYJOB 1,5", actions.Delay(1.5)),
    ],
)
def test_actions(text, meant):
    assert action(text) == meant


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ADDPEXDFN A JOB(*NONE)", "17: JOB: *NONE leaves nothing"),
        ("ADDPEXDFN A JOB()", "13: JOB: the parentheses are empty"),
        ("ADDPEXDFN A TYPE(*SAME)", "13: TYPE: a new definition"),
        ("ADDPEXDFN A INTERVAL(1)", "13: INTERVAL: a *STATS definition has no use"),
        ("ADDPEXDFN A MAXSTG(100,000)", "may or may not mark thousands"),
        ("ADDPEXDFN A TASK(A) TASKS(B)", "21: TASKS: "),
        ("ADDPEXDFN A TYPE(*TRACE) TRCTYPE(*SLTEVT)", "26: TRCTYPE: *SLTEVT alone"),
        ("ADDPEXDFN A PGM((A B C *PGM 4 5))", "31: PGM: this is one element too many"),
        ("CHGPEXDFN A INTERVAL(500)", "13: INTERVAL: "),
        ("RMVPEXDFN *", "not a valid name"),
        ("ADDPEXFTR F PGMFTR(*EQ A)", "13: ADDPEXFTR has no parameter PGMFTR"),
        ("STRPEX S", "needs DFN"),
        ("STRPEX S *RESUME DFN(D)", "18: DFN: it has no use"),
        ("ENDPEX SSNID(*SELECT)", "needs SSNID"),
        ("ENDPEX S DTAOPT(*DLT) DTAMBR(M)", "23: DTAMBR: it has no use"),
        ("DLTPEXDTA M /TMP", "apostrophes"),
        ("PRTPEXRPT M TYPE(*STATS) PROFILEOPT(*ADDRESS)", "26: PROFILEOPT: it has no use"),
        ("PRTPEXRPT M OUTFILE(F)", "without OUTPUT(*OUTFILE)"),
        ("DLYJOB NAN", "a number from 0"),
    ],
)
def test_refusals(text, cause):
    assert cause in refusal(text)


def test_the_manual_names_every_parameter_and_its_examples_are_valid():
    manual = (ROOT / "docs" / "ibm-i.md").read_text(encoding="utf-8")
    own = {word for name, command in COMMANDS.items() for word in (name, *command.signature.keywords)}
    assert {word for word in own if not re.search(rf"\b{word}\b", manual)} <= {key.upper() for key in KEYS}
    examples = re.findall(r"```cl\n(.*?)```", manual, re.DOTALL) + re.findall(r'pex cl "(.*?)"', manual)
    assert examples and all(program(example).steps for example in examples)
