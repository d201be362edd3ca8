"""The call tree as data, and as the one screen that a person gets."""

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report, tree_rows
from pex.model.job import Method, Thread
from pex.model.symbol import FOLDED_PATHS
from tests.analysis.build import MS, builtin, call, chain, collection, job, pick, rows

LOAD = "importlib._bootstrap:_find_and_load"


def program():
    return collection(
        call("main", call("small", call("often", calls=900, cpu=5), cpu=5), call("big", call("leaf", cpu=80), cpu=10))
    )


def shape(made, **query):
    table = rows(made, view="tree", **query)
    return [" " * row["depth"] + (row["procedure"] or row.get("fold") or row["module"] or row["job"]) for row in table]


def test_rows_are_depth_first_with_the_heaviest_sibling_first():
    assert pick(tree_rows(program()), "depth", "procedure", "calls_made", "inline_cpu_us", "cum_cpu_us") == [
        (0, "main", 2, 0, 100_000),
        (1, "big", 1, 10_000, 90_000),
        (2, "leaf", 0, 80_000, 80_000),
        (1, "small", 900, 5000, 10_000),
        (2, "often", 0, 5000, 5000),
    ]


def test_trimming_leaves_a_tree():
    assert shape(program(), depth=0) == ["main"]
    assert shape(program(), depth=1) == ["main", " big", " small"]
    assert shape(program(), top=3) == ["main", " big", "  leaf"]
    assert shape(program(), min_percent=10) == ["main", " big", "  leaf", " small"]
    assert shape(program(), top=3, sort="calls") == ["main", " small", "  often"]


def test_match_keeps_the_paths_to_a_procedure_and_all_below_it():
    assert shape(program(), match=("small",)) == ["main", " small", "  often"]
    assert shape(program(), match=("nothing",)) == shape(program(), match=("nothing",), screen=9) == []


def test_a_folded_row_is_shown_and_marked():
    made = collection(paths={0: [call("main", call(FOLDED_PATHS, calls=4, cpu=3))]}, flat={0: [call("f", cpu=3)]})
    assert pick(tree_rows(made), "procedure", "kind", "percent") == [
        ("main", "python", 100),
        ("(folded paths)", "folded", 100),
    ]


def test_by_module_makes_one_row_of_a_run_within_a_module():
    made = collection(call("a:f", call("a:g", call("b:h", call("a:f", cpu=1), cpu=2), cpu=4), call("b:k", cpu=8)))
    assert pick(rows(made, view="tree", by=("module",)), "depth", "module", "calls", "inline_cpu_us") == [
        (0, "a", 2, 4000),
        (1, "b", 2, 10_000),
        (2, "a", 1, 1000),
    ]


def two_jobs(**more):
    return collection(
        paths={0: [call("f", cpu=1), call("g", cpu=9)], 1: [call("f", cpu=5)]},
        jobs=[job(100), job(101, "child.py"), job(102, "sh", Method.OUTSIDE, {"elapsed": 7 * MS})],
        threads=[Thread(0, 100, "MainThread"), Thread(1, 101, "MainThread")],
        **more,
    )


def test_by_job_puts_each_job_above_its_calls():
    assert pick(rows(two_jobs(), view="tree", by=("job",)), "depth", "pid", "procedure", "calls", "cum_elapsed_us") == [
        (0, 100, None, None, 10_000),
        (1, 100, "g", 1, 9000),
        (1, 100, "f", 1, 1000),
        (0, 102, None, None, 7000),
        (0, 101, None, None, 5000),
        (1, 101, "f", 1, 5000),
    ]


def test_jobs_kept_apart_stay_together_and_only_a_person_gets_roots_for_them():
    made = two_jobs(merge_jobs=False)
    assert pick(tree_rows(made), "depth", "pid", "procedure") == [(0, 100, "g"), (0, 100, "f"), (0, 101, "f")]
    assert shape(made, screen=20) == ["app.py", " g", " f", "child.py", " f"]


def test_import_frames_are_folded_while_modules_and_the_real_program_stay():
    nested = call(LOAD, call("zipimport:get_code", cpu=1), call("b:body_b", cpu=20), cpu=2)
    imports = call(LOAD, call(builtin("exec"), call("a:body_a", nested, cpu=10), cpu=3), cpu=4)
    main = call("body", imports, call(builtin("sorted"), cpu=50))
    made = collection(call("runpy:_run_module_as_main", call("runpy:_run_code", call(builtin("exec"), main), cpu=5)))
    assert pick(rows(made, screen=20), "depth", "procedure", "inline_cpu_us", "cum_cpu_us") == [
        (0, "body", 0, 90_000),
        (1, "sorted", 50_000, 50_000),
        (1, "(import machinery)", 7000, 40_000),
        (2, "body_a", 10_000, 33_000),
        (3, "body_b", 20_000, 20_000),
        (3, "(import machinery)", 3000, 3000),
        (0, "(import machinery)", 5000, 5000),
    ]
    assert len(rows(made, screen=20, unfolded=True)) == len(tree_rows(made)) == 11
    assert shape(made, screen=20, match=("get_code",))[-1].strip() == "get_code"


def test_direct_recursion_is_one_row_for_a_person():
    made = collection(chain(["f"] * 10, call("f", call("g", cpu=1), unfinished=1), unfinished=1))
    assert pick(rows(made, screen=20), "procedure", "calls", "recursive", "unfinished") == [
        ("f", 11, 10, 1),
        ("g", 1, 0, 0),
    ]


def test_a_long_chain_does_not_keep_the_hot_spots_off_the_screen():
    made = collection(chain([f"step{n}" for n in range(5000)], call("fork", call("a", cpu=60), call("b", cpu=40))))
    table = rows(made, screen=10)
    assert shape(made, screen=10) == ["step0", " chain", "  fork", "   a", "   b"]
    assert table[1]["omitted"] == 4999
    assert pick(table[1]["via"][:2], "procedure") == [("step1",), ("step2",)]


def test_small_siblings_are_added_up_in_one_line():
    crumbs = [call(f"c{number}", cpu=0.1) for number in range(300)]
    report = build_report(collection(call("main", call("hot", call("tiny"), cpu=70), *crumbs)), Query(screen=10))
    assert pick(report.rows, "procedure", "omitted", "percent", "closed") == [
        ("main", 0, 100, False),
        ("hot", 0, 70, True),
        (None, 300, 30, False),
    ]
    assert report.omitted == 301


def test_the_path_on_which_a_job_died_stays_on_the_screen():
    busy = [call(f"c{number}", cpu=10) for number in range(50)]
    made = collection(call("main", *busy, call("g", unfinished=1), unfinished=1), intact=False)
    assert " g" in shape(made, screen=8)


def test_a_procedure_that_is_small_on_every_path_is_named_as_a_hot_spot():
    made = collection(call("main", *(call(f"c{number}", call("everywhere", cpu=1)) for number in range(400))))
    assert pick(build_report(made, Query(screen=10)).appendix.rows, "procedure", "percent") == [("everywhere", 100)]


def test_a_large_branch_is_never_hidden_in_a_chain():
    below = chain(["c", "d", "e"], call("hot", cpu=70))
    made = collection(chain(["main", "a", "b"], call("fork", below, call("side", cpu=30))))
    assert shape(made, screen=20, top=5) == ["main", " chain", "  fork", "   c", "   siblings"]
