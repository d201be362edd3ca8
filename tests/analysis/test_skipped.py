"""What could not be patched: its own report, and what it means for --forbid."""

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from pex.model.job import Method
from pex.model.symbol import OTHER_PROCEDURES
from tests.analysis.build import call, collection, coverage, job, native, pick, rows


def program(*skipped, **more):
    system = call(native("system", "libc.so.6"), calls=2)
    return collection(
        call(native("main"), call(native("Shell::run(char const*)"), system)), **coverage(*skipped), **more
    )


def gate(made, *patterns):
    report = build_report(made, Query(forbid=patterns))
    return report.gate_failed, " ".join(report.warnings)


def test_skipped_functions_are_listed_by_address():
    assert pick(rows(program("tiny()", "Box::lid()"), type="skipped"), "program", "procedure", "address", "reason") == [
        ("pay", "tiny()", 0x1000, "it is shorter than a jump"),
        ("pay", "Box::lid()", 0x1010, "it is shorter than a jump"),
    ]


@pytest.mark.parametrize("query", [{"match": ("lid",)}, {"sort": "procedure", "top": 1}])
def test_the_list_can_be_narrowed(query):
    assert pick(rows(program("tiny()", "Box::lid()"), type="skipped", **query), "procedure") == [("Box::lid()",)]


@pytest.mark.parametrize(
    "query", [{"view": "tree"}, {"min_percent": 1}, {"by": ("job",)}, {"forbid": ("f",)}, {"sort": "percent"}]
)
def test_what_needs_figures_is_refused(query):
    with pytest.raises(PexError, match=r"does not apply|--sort"):
        rows(program("tiny()"), type="skipped", **query)


def test_forbid_finds_an_import_and_its_caller():
    report = build_report(program(), Query(forbid=("system",)))
    assert (report.gate_failed, report.warnings) == (True, [])
    assert pick(report.rows, "program", "caller", "calls") == [("libc.so.6", "Shell::run(char const*)", 2)]


@pytest.mark.parametrize(("patterns", "fails"), [(("wipe",), False), (("wipe", "system"), True)])
def test_forbid_names_a_matching_function_that_was_skipped(patterns, fails):
    failed, warnings = gate(program("Disk::wipe(int)", "tiny()"), *patterns)
    assert failed == fails
    assert "not checked: Disk::wipe in pay." in warnings


@pytest.mark.parametrize("pattern", ["system", "absent"])
def test_forbid_names_jobs_without_hooks(pattern):
    made = program(jobs=[job(), job(101, "gzip", Method.JOB_LEVEL)])
    assert "no hooks were not checked: gzip." in gate(made, pattern)[1]


def test_forbid_speaks_of_unnamed_procedures_only_if_some_ran():
    made = program()
    made.symbols.append(OTHER_PROCEDURES)
    assert "maxstg" not in gate(made, "f")[1]
    assert "maxstg" in gate(collection(call(OTHER_PROCEDURES)), "f")[1]


def test_forbid_says_when_the_definition_left_code_out():
    assert "sets pgm." in gate(program(definition_text='pgm = ["pay"]\njob = "*ALL"\ntrigger = "*NONE"'), "f")[1]
    assert "sets" not in gate(program(definition_text='pgm = "*ALL"'), "f")[1]


def test_a_passed_gate_says_what_native_hooks_cannot_see():
    failed, warnings = gate(collection(call(native("xz+0x4a10", "xz"))), "wipe")
    assert not failed
    assert "no symbol could not be checked by name, in xz" in warnings
    assert "inlined" in warnings
