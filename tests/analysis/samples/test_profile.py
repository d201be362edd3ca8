"""The arithmetic of the flat reports on samples."""

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.analysis.samples.quality import Sampling
from pex.model.columns import NONE
from pex.model.errors import PexError
from pex.model.samples.code import SourceFile
from tests.analysis.build import MS, by, native, pick, rows
from tests.analysis.profiles import NO_DEBUG, profiled, sampled_job, two_jobs

COUNTS = ("samples", "cum_samples", "wait_samples")


def warnings(made, **query):
    return build_report(made, Query(**query)).warnings


def test_procedures_have_shares_of_all_samples_and_misses_make_no_row():
    assert pick(rows(profiled()), "procedure", *COUNTS, "cum_wait_samples", "percent") == [
        ("rate", 600, 600, 0, 0, 60),
        ("memcpy", 150, 150, 0, 0, 15),
        ("qsort", 100, 300, 0, 0, 10),
        ("(kernel)", 50, 50, 0, 0, 5),
        ("sleep", 0, 50, 700, 700, 0),
        ("main", 0, 1000, 0, 720, 0),
    ]


def test_recursion_is_credited_once():
    table = by(rows(profiled({"f@1 g f@1 g f@2": 10, "f@1 g": 3})))
    assert pick([table["f"], table["g"]], *COUNTS) == [(10, 13, 0), (3, 13, 0)]


def test_a_program_profile_has_no_cumulative_figures_and_no_rows_for_callers():
    table = rows(profiled(whole_stacks=False))
    assert {row["cum_samples"] for row in table} == {None}
    assert "main" not in by(table)


def test_margins_go_by_readings_and_are_never_zero():
    def margins(samples, **more):
        return [row["margin"] for row in rows(profiled(samples, **more))]

    assert margins({"f": 5000, "g": 5000})[0] == pytest.approx(0.98, abs=0.001)
    assert margins({"f": 5000, "g": 5000}, readings=2500)[0] == pytest.approx(1.96, abs=0.002)
    assert margins({"f": 1000, "g": (0, 9)}) == pytest.approx([0.27, 0.27], abs=0.01)


def test_a_profile_that_only_waits_has_no_shares():
    made = profiled({"f": (0, 9)})
    assert pick(rows(made), "percent", "margin", "wait_percent") == [(None, None, 100)]
    assert "none was taken on a processor" in warnings(made)[0]


def test_too_few_readings_are_set_against_the_samples_of_the_heading():
    assert "CPU time: 78 on a processor, so" in warnings(profiled({"f": 78}))[0]
    late = warnings(profiled({"f": 132}, readings=78))[0]
    assert "the 132 on a processor rest on 78 readings of the stack, so" in late
    assert "A reading counts as several samples" in late


def test_too_few_readings_give_a_warning_with_the_cure():
    assert warnings(profiled(readings=100)) == []
    assert "off by 10 points. Sample a longer run, or set interval below 1" in warnings(profiled({"f": 99}))[0]


def test_the_summary():
    made = profiled(readings=500, jobs=[sampled_job(cpu=2000 * MS)])
    found = Sampling.of(made, made.profile)
    assert (found.rate_asked_hz, found.rate_achieved_hz, found.samples, found.wait_samples) == (1000, 250, 1000, 720)
    assert (found.misses, found.miss_percent, found.wait_misses, found.modules_without_samples) == (100, 10, 20, 2)
    made.jobs, made.profile.extents = [sampled_job()], []
    found = Sampling.of(made, made.profile)
    assert found.rate_achieved_hz is found.modules_without_samples is found.svc_exact is None


def test_a_module_whose_samples_are_in_inlined_code_has_samples():
    locations = {"inlined": (native("min", file="/src/util.h"), {"is_inlined": True})}
    made = profiled({"rate:12 inlined": 5}, locations=locations)
    assert Sampling.of(made, made.profile).modules_without_samples == 2
    assert pick(rows(made), "procedure", "inlined") == [("min", True), ("rate", False)]


@pytest.mark.parametrize(
    ("level", "first", "second"),
    [
        ("program", (600, 0x1000, 0x3FFF), (250, 0x2000, 0x8FFF)),
        ("module", (600, 0x2000, 0x2FFF), (250, 0x2000, 0x8FFF)),
        ("procedure", (600, 0x2000, 0x202F), (150, None, None)),
        ("statement", (550, 0x2010, 0x2014), (150, None, None)),
        ("instruction", (450, 0x2010, 0x2011), (150, 0x5000, 0x5000)),
    ],
)
def test_every_level_has_its_addresses_and_all_samples_but_the_misses(level, first, second):
    table = rows(profiled(), by=(level,))
    assert pick(table[:2], "samples", "address_from", "address_to") == [first, second]
    assert sum(row["samples"] for row in table) == 900


def test_statements_and_instructions_have_their_text_and_python_stays_at_its_line():
    table = rows(profiled({"f@7 rate:12": 9, "f@7": 2}), by=("instruction",))
    assert pick(table, "level", "file", "line", "source", "instruction") == [
        ("instruction", "/src/tax.c", 12, "while (n--) sum += n;", "add"),
        ("statement", "/src/app.py", 7, None, None),
    ]


def test_paragraphs():
    payroll = native("PAYROLL", file="/src/pay.cob")
    lines = {"a": (20, "TAX"), "b": (21, "TAX"), "c": (30, "PRINT")}
    locations = {name: (payroll, {"line": line, "paragraph": paragraph}) for name, (line, paragraph) in lines.items()}
    made = profiled({"a": 100, "b": 200, "c": 50, "c memcpy": 7}, locations=locations)
    assert pick(rows(made, by=("paragraph",)), "procedure", "paragraph", "samples") == [
        ("PAYROLL", "TAX", 300),
        ("PAYROLL", "PRINT", 50),
        ("memcpy", None, 7),
    ]
    assert pick(rows(made, by=("statement",), match=("tax",)), "line") == [(21,), (20,)]
    assert "cobc -g" in warnings(profiled(), by=("paragraph",))[0]


def test_jobs_and_threads_own_their_misses():
    assert pick(rows(two_jobs(), by=("job",)), "pid", "samples") == [(200, 400), (100, 350)]
    assert pick(rows(two_jobs(), by=("thread",)), "tid", "samples") == [(200, 400), (101, 250), (100, 100)]
    assert pick(rows(two_jobs(), by=("thread", "procedure")), "tid", "samples") == [(200, 400), (101, 200), (100, 100)]


def test_jobs_stay_apart_without_mrgjob_unless_they_were_pooled():
    assert pick(rows(two_jobs()), "pid", "samples") == [(None, 700)]
    made = two_jobs(merge_jobs=False)
    assert pick(rows(made), "pid", "tid", "samples") == [(200, None, 400), (100, None, 300)]
    made.profile.stacks.thread[-1] = NONE
    assert warnings(made)[0].startswith("Samples with no pid were merged")


def test_sorting_and_trimming_keep_the_base():
    assert pick(rows(profiled(), sort="wait", top=1), "procedure", "percent") == [("sleep", 0)]
    assert pick(rows(profiled(), sort="total", min_percent=50), "procedure") == [("main",), ("rate",)]
    assert pick(rows(profiled(), match=("mem*",), columns=("procedure", "percent")), "percent") == [(15,)]
    assert pick(rows(profiled(), sort="margin", top=2), "procedure") == [("rate",), ("memcpy",)]
    assert warnings(profiled(), match=("absent",)) == ["No procedure matches absent."]


@pytest.mark.parametrize("whole_stacks", [True, False])
def test_charging_back(whole_stacks):
    table = rows(profiled(whole_stacks=whole_stacks), by=("statement",), charge_back=True)
    assert pick(table[:4], "line", "samples", "charged_samples", "charged_wait_samples", "charged_through") == [
        (12, 550, 0, 0, None),
        (3, 250, 250, 0, "qsort"),
        (4, 150, 150, 720, "sleep"),
        (13, 50, 0, 0, None),
    ]


def test_what_has_no_application_above_it_is_not_charged():
    table = rows(profiled({"unseen memcpy": 9, "sleep kernel": 3}), charge_back=True, min_percent=1)
    assert pick(table, "procedure", "samples", "charged_samples") == [("memcpy", 9, 0), ("(kernel)", 3, 0)]


def test_ranges_include_both_ends_may_overlap_and_lie_in_one_program():
    table = rows(profiled(), ranges=("2010-2010", "0X2012-0x202F", "PAY:1000-3fff", "libc:2000-2fff", "3000-30ff"))
    assert pick(table, "program", "address_from", "samples", "cum_samples") == [
        ("pay", 0x1000, 600, 1000),
        ("pay", 0x2010, 450, 450),
        ("pay", 0x2012, 150, 150),
        ("libc.so.6", 0x2000, 100, 300),
        ("pay", 0x3000, 0, 0),
    ]


def test_ranges_narrow_other_rows():
    table = rows(profiled(), ranges=("2012-2020",), by=("statement",))
    assert pick(table, "line", "samples", "percent") == [(12, 100, 10), (13, 50, 5)]


def test_a_range_that_cuts_a_pane_gives_a_warning():
    made = profiled({"pane": 500}, locations={"pane": (native("f"), {"image": 0, "address": 0x2000, "size": 64})})
    assert warnings(made, ranges=("2000-203f",)) == []
    assert "cuts the pane of 64 bytes at 0x2000" in warnings(made, ranges=("2000-2010",))[0]


def test_missing_source_is_explained_only_where_it_would_be_shown_and_matters():
    made = profiled({"main:2 rate:12": 900, "main:3 memcpy": 100})
    made.profile.sources[1] = SourceFile("/src/main.c", why_no_text="It moved.")
    assert warnings(made) == warnings(made, by=("statement",), match=("rate",)) == []
    assert warnings(made, by=("statement",)) == warnings(made, source=True) == ["It moved."]
    assert warnings(made, by=("statement",), match=("memcpy",)) == [NO_DEBUG]


def test_a_listing_has_every_line_of_each_procedure_in_order():
    table = rows(profiled(), source=True)
    assert pick(table[:5], "procedure", "line", "samples", "source") == [
        ("rate", 10, 0, "int rate(int n) {"),
        ("rate", 11, 0, "\tint sum = 0;"),
        ("rate", 12, 550, "\twhile (n--) sum += n;"),
        ("rate", 13, 50, "\treturn sum;"),
        ("rate", 14, 0, "}"),
    ]
    assert pick(table[5:], "line", "cum_wait_samples") == [(1, 0), (2, 0), (3, 0), (4, 720), (5, 0)]
    waits_most = rows(profiled(), source=True, charge_back=True, sort="wait", top=1)
    assert pick(waits_most, "line", "wait_samples") == [(1, 0), (2, 0), (3, 0), (4, 720), (5, 0)]


def test_a_listing_without_text_has_the_sampled_lines_of_each_job():
    assert pick(rows(two_jobs(merge_jobs=False), source=True), "pid", "line", "samples") == [
        (200, 1, 400),
        (100, 1, 300),
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"ranges": ("xyz",)}, r"not a range.*\[PROGRAM:\]FROM-TO"),
        ({"ranges": ("",)}, "not a range"),
        ({"ranges": ("20-10",)}, "lower address first: 0x10-0x20"),
        ({"ranges": ("ffffffffffff0000-ffffffffffffffff",)}, "is empty: the code of pay lies at 0x1000-0x3fff"),
        ({"ranges": ("zip:1-2",)}, "Choose from pay, libc.so.6"),
        ({"by": ("range",)}, "needs ranges"),
        ({"forbid": ("f",)}, "cannot prove"),
        ({"type": "stats"}, "needs counted calls"),
        ({"type": "svc"}, "svc = true"),
        ({"type": "callers"}, "pex run ALLJOBPROF -- ./pay"),
        ({"sort": "total"}, 'prftype = "\\*JOB"'),
        ({"type": "task", "charge_back": True}, "does not apply"),
        ({"source": True, "view": "tree"}, "no tree"),
        ({"source": True, "by": ("module",)}, "--by module does not apply"),
    ],
)
def test_refusals_give_the_cure(query, message):
    with pytest.raises(PexError, match=message):
        rows(profiled(whole_stacks=False), **query)


def test_python_has_no_ranges():
    made = profiled({"f": 1})
    made.profile.images = []
    with pytest.raises(PexError, match="use --by statement"):
        rows(made, ranges=("1-2",))
