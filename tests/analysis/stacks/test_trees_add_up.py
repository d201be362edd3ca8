"""Every printed tree accounts for its parent's figure, however it was pruned and folded."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.analysis.build import call, collection, rows
from tests.analysis.profiles import profiled

AMOUNTS = st.sampled_from([0, 0, 1, 2, 5, 30, 400])
# Each step goes up so many levels, and then adds a callee. Most go on down, which makes long chains with side branches.
STEPS = st.lists(st.tuples(st.sampled_from([0, 0, 0, 1, 1, 2, 9]), AMOUNTS, AMOUNTS), min_size=1, max_size=80)
OPTIONS = st.fixed_dictionaries(
    {"screen": st.integers(3, 30)},
    optional={"top": st.integers(1, 30), "min_percent": st.sampled_from([0, 1, 10]), "depth": st.integers(0, 20)},
)


def stacks_of(steps):
    stack, stacks = (), {}
    for number, (up, cpu, wait) in enumerate(steps):
        stack = (*stack[: max(0, len(stack) - up)], f"f{number}")
        stacks[stack] = (cpu, wait)
    return stacks


def counted(stacks):
    def calls(above):
        below = (stack for stack in stacks if stack[:-1] == above)
        return [call(each[-1], *calls(each), cpu=stacks[each][0], wait=stacks[each][1]) for each in below]

    return collection(*calls(()))


def check(table, own, cumulative, whole):
    """The top of the table is the parent of the roots."""
    lines = [{"depth": -1, own: 0, cumulative: whole, "fold": None, "closed": not table}, *table]
    for at, line in enumerate(lines):
        if line["fold"] == "siblings" or line["closed"]:
            continue
        end = next((n for n in range(at + 1, len(lines)) if lines[n]["depth"] <= line["depth"]), len(lines))
        children = sum(each[cumulative] for each in lines[at + 1 : end] if each["depth"] == line["depth"] + 1)
        assert line[own] + children == pytest.approx(line[cumulative], rel=0.005, abs=0.000025 * whole), line


@settings(deadline=None, max_examples=150)
@given(STEPS, OPTIONS)
def test_a_tree_of_calls_adds_up(steps, options):
    table = rows(counted(stacks_of(steps)), view="tree", **options)
    check(table, "inline_elapsed_us", "cum_elapsed_us", 1000 * sum(cpu + wait for _, cpu, wait in steps))


@settings(deadline=None, max_examples=150)
@given(STEPS, OPTIONS)
def test_a_tree_of_samples_adds_up_in_cpu_and_in_waits(steps, options):
    made = profiled({" ".join(stack): counts for stack, counts in stacks_of(steps).items()})
    table = rows(made, view="tree", **options)
    check(table, "samples", "cum_samples", sum(cpu for _, cpu, _ in steps))
    check(table, "wait_samples", "cum_wait_samples", sum(wait for *_, wait in steps))


def test_what_branches_off_a_chain_has_a_row_below_it():
    names = [f"f{level}" for level in range(18)]
    samples = {" ".join([*names[:level], f"side{level}"]): (2, 0) for level in range(3, 18)}
    table = rows(profiled(samples | {" ".join(names): (970, 0)}), view="tree", screen=5)
    assert [(row["depth"], row["fold"], row["cum_samples"]) for row in table] == [
        (0, None, 1000),
        (1, None, 1000),
        (2, "chain", 1000),
        (3, None, 970),
        (3, "siblings", 30),
    ]
