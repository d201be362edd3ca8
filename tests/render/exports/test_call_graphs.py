"""pstats, pprof and callgrind, each in its own reader."""

import io
import pstats
import re
from dataclasses import replace

import pytest

from tests.analysis.build import MS, call, collection, native, rows, symbol
from tests.analysis.profiles import profiled
from tests.render.exports.examples import SORTS, exported, overflowed, tree
from tests.render.exports.readers import annotate, annotated, pprof, pprof_top

APP = "/src/app.py"


def loaded(made, folder, **options):
    return pstats.Stats(str(exported(made, "pstats", folder, **options)), stream=io.StringIO())


@pytest.mark.parametrize("sort", SORTS)
def test_totals(sort, tmp_path):
    make, metric, total = SORTS[sort]
    in_pprof = pprof_top(exported(make(), "pprof", tmp_path, metric=metric))
    in_callgrind = annotated(exported(make(), "callgrind", tmp_path, metric=metric))

    assert sum(own for own, _ in in_pprof.values()) == total
    assert in_callgrind.pop("PROGRAM TOTALS") == sum(in_callgrind.values()) == total


@pytest.mark.parametrize("sort", ["tree", "flat", "one fold", "two folds", "some metrics", "odd names"])
def test_pstats_has_the_flat_report(sort, tmp_path):
    made = SORTS[sort][0]()
    stats, report = loaded(made, tmp_path, metric="cpu"), rows(made, view="flat", sort="calls")
    stats.sort_stats("cumulative").print_stats().print_callers().print_callees().stream.getvalue().encode()

    found = [entry[1:4] for key, entry in stats.stats.items() if key[2] != "(folded paths)"]
    assert sorted(found) == sorted(
        (row["calls"], row["inline_cpu_us"] / 1e6, row["cum_cpu_us"] / 1e6) for row in report
    )
    assert stats.total_calls == sum(row["calls"] for row in report)


def test_pstats_has_callers_and_recursion_as_cprofile_does(tmp_path):
    stats = loaded(tree(), tmp_path).stats
    callers = {(APP, 1, "main"): (1, 1, 0.001, 0.007), (APP, 1, "step"): (4, 4, 0.002, 0.005)}

    assert stats[APP, 1, "walk"] == (1, 5, 0.003, 0.007, callers)
    assert stats["~", 0, "<built-in method builtins.len>"][1] == 9
    folded = loaded(overflowed(2), tmp_path).stats
    assert folded["~", 0, "(folded paths)"][:4] == (0, 0, 0, 0.006)
    assert folded[APP, 1, "deep"][4] == {("~", 0, "(folded paths)"): (7, 7, 0.004, 0.006)}


def test_pprof_has_the_flat_report_and_the_threads(tmp_path):
    path = exported(tree(), "pprof", tmp_path)

    assert pprof_top(path) == {
        f"{row['module']}.{row['procedure']}": (row["inline_elapsed_us"] * 1000, row["cum_elapsed_us"] * 1000)
        for row in rows(tree(), view="flat")
    }
    calls = pprof_top(path, "-sample_index=calls", "-tagfocus=thread=second")
    assert {name: own for name, (own, _) in calls.items()} == {"builtins.len": 9, "app.leaf": 1, "lib.leaf": 1}


def test_pprof_keeps_angle_brackets_lines_and_addresses(tmp_path):
    assert list(pprof_top(exported(collection(call("<module>", cpu=1)), "pprof", tmp_path))) == ["app.<module>"]

    path = exported(profiled(), "pprof", tmp_path)
    assert pprof_top(path, "-addresses")["0000000000002010 rate /src/tax.c:12"] == (450, 450)
    assert re.search(r"(?s)PeriodType: cpu nanoseconds\nPeriod: 1000000\n.*\n1: \S+ /opt/pay ", pprof(path, "-raw"))


def test_pprof_has_an_inlined_function_at_the_address_of_its_holder(tmp_path):
    inlined = (native("square"), {"image": 0, "address": 0x2010, "is_inlined": True})
    made = profiled({"main:2 rate:12": 2, "main:2 rate:12 square": 5}, locations={"square": inlined})

    top = pprof_top(exported(made, "pprof", tmp_path))
    assert top == {"square (inline)": (5, 5), "rate": (2, 7), "main": (0, 7)}


def test_callgrind_has_the_flat_report(tmp_path):
    path, report = exported(tree(), "callgrind", tmp_path), rows(tree(), view="flat")

    for column, option in (("inline_elapsed_us", "--inclusive=no"), ("cum_elapsed_us", "--inclusive=yes")):
        expected = {f"{row['file'] or row['module']}:{row['procedure']}": row[column] * 1000 for row in report}
        assert expected.items() <= annotated(path, option).items()
    assert f"< {APP}:main (7x)" in annotate(path, "--tree=caller")


def test_callgrind_gives_folded_calls_to_their_procedures(tmp_path):
    found = annotated(exported(overflowed(2), "callgrind", tmp_path))

    assert (found[f"{APP}:deep"], found[f"{APP}:leaf"], found["???:(folded paths)"]) == (4 * MS, 3 * MS, 0)


def test_callgrind_tells_lambdas_apart(tmp_path):
    lambdas = (call(replace(symbol("<lambda>"), line=line), cpu=line) for line in (3, 8))
    found = annotated(exported(collection(*lambdas), "callgrind", tmp_path))

    assert (found[f"{APP}:<lambda>:3"], found[f"{APP}:<lambda>:8"]) == (3 * MS, 8 * MS)


def test_callgrind_annotates_statements(tmp_path):
    made, source = profiled(), tmp_path / "tax.c"
    source.write_text("".join(f"statement {line}\n" for line in range(1, 15)))
    made.symbols[0] = replace(made.symbols[0], file=str(source))
    made.profile.sources[0] = replace(made.profile.sources[0], path=str(source))

    text = annotate(exported(made, "callgrind", tmp_path), "--auto=yes", "--show=samples")
    assert re.findall(r"(\d+) +statement (\d+)", text) == [("550", "12"), ("50", "13")]
