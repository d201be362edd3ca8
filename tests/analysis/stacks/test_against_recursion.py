"""The vectorised arithmetic agrees with the obvious recursive one, on random trees."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.job import Thread
from tests.analysis.build import call, collection, pick, rows

NAMES = st.sampled_from(["a:f", "a:g", "a.x:h", "b:f", "b:k", "runpy:_run_code", "importlib._bootstrap:_load"])
CALLS = st.recursive(
    st.builds(lambda name, cpu: call(name, cpu=cpu), NAMES, st.integers(0, 50)),
    lambda below: st.builds(
        lambda name, children, cpu, calls: call(name, *children, cpu=cpu, calls=calls),
        NAMES,
        st.lists(below, max_size=3),
        st.integers(0, 50),
        st.integers(0, 3),
    ),
    max_leaves=25,
)
THREADS = st.fixed_dictionaries({0: st.lists(CALLS, min_size=1, max_size=2), 1: st.lists(CALLS, max_size=2)})
quick = settings(max_examples=60)


def made_of(paths):
    return collection(paths=paths, threads=[Thread(0, 1, "one"), Thread(0, 2, "two")])


def stacks(paths):
    """Every call, with the symbols from its root down to itself."""

    def below(node, above):
        yield node, (*above, node.symbol)
        for child in node.children:
            yield from below(child, (*above, node.symbol))

    return [found for roots in paths.values() for root in roots for found in below(root, ())]


def cpu_us(node):
    return node.inline["cpu"] // 1000


@quick
@given(THREADS, st.sampled_from([("program",), ("program", "module"), ("program", "module", "procedure")]))
def test_cumulative_time_is_the_time_with_the_code_anywhere_on_the_stack(paths, names):
    inline, cumulative, calls = Counter(), Counter(), Counter()
    for node, stack in stacks(paths):
        keys = [tuple(getattr(symbol, name) for name in names) for symbol in stack]
        inline[keys[-1]] += cpu_us(node)
        calls[keys[-1]] += node.calls
        cumulative.update(dict.fromkeys(keys, cpu_us(node)))
    found = pick(rows(made_of(paths), by=names[-1:]), *names, "calls", "inline_cpu_us", "cum_cpu_us")
    assert sorted(found) == sorted((*key, calls[key], inline[key], cumulative[key]) for key in inline)


@quick
@given(THREADS)
def test_a_pair_is_credited_once_however_often_it_is_on_the_stack(paths):
    cumulative = Counter()
    for node, stack in stacks(paths):
        names = [(None, None), *((symbol.module, symbol.procedure) for symbol in stack)]
        cumulative.update({(*names[i], *names[i + 1]): cpu_us(node) for i in range(len(stack))})
    table = rows(made_of(paths), type="callers")
    found = pick(table, "caller_module", "caller", "module", "procedure", "cum_cpu_us")
    assert {row[:4]: row[4] for row in found} == dict(cumulative)


@quick
@given(THREADS)
def test_the_tree_has_each_path_once_in_depth_first_order(paths):
    expected = Counter()
    for node, stack in stacks(paths):
        names = tuple((symbol.module, symbol.procedure) for symbol in stack)
        expected.update({names[: depth + 1]: cpu_us(node) for depth in range(len(names))})
    found, path = [], ()
    for row in rows(made_of(paths), view="tree"):
        assert row["depth"] <= len(path)
        path = (*path[: row["depth"]], (row["module"], row["procedure"]))
        found.append((path, row["cum_cpu_us"]))
    assert sorted(found) == sorted(expected.items())


@quick
@given(THREADS)
def test_folding_import_frames_and_recursion_loses_no_time_and_no_call(paths):
    table = rows(made_of(paths), view="tree", screen=1000, top=1000)
    table_calls = sum(row["calls"] or 0 for row in table)
    own = [node for node, _ in stacks(paths) if node.symbol.program in "ab"]
    assert sum(row["cum_cpu_us"] for row in table if row["depth"] == 0) == sum(cpu_us(n) for n, _ in stacks(paths))
    assert table_calls == sum(node.calls for node in own)


@quick
@given(THREADS, st.integers(2, 12), st.sampled_from(["cum_cpu_us", "calls", "procedure"]))
def test_a_screen_is_a_tree_within_its_lines(paths, lines, sort):
    depths = [row["depth"] for row in rows(made_of(paths), view="tree", screen=lines, sort=sort)]
    assert 1 <= len(depths) <= lines
    assert all(depth <= previous + 1 for previous, depth in zip([-1, *depths], depths, strict=False))


UNEVEN_CALLS = st.recursive(
    st.builds(call, NAMES, cpu=st.sampled_from([0, 1, 2, 3, 500]), unfinished=st.sampled_from([0, 0, 0, 1])),
    lambda below: st.builds(
        lambda name, children: call(name, *children, cpu=1), NAMES, st.lists(below, min_size=1, max_size=3)
    ),
    max_leaves=40,
)


@quick
@given(st.lists(UNEVEN_CALLS, min_size=1, max_size=3), st.lists(UNEVEN_CALLS, max_size=2), st.booleans())
def test_the_first_screen_is_the_same_as_if_it_were_cut_from_the_whole_tree(one, two, complete):
    made = made_of({0: [*one, call("c:big", cpu=1000)], 1: two})
    made.intact = complete
    first, whole = (build_report(made, Query(screen=6, view=view)) for view in (None, "tree"))
    assert (list(first.rows), first.omitted) == (list(whole.rows), whole.omitted)
    assert (len(first.listing) + first.listing.unlisted, whole.listing.unlisted) == (len(whole.listing), 0)
