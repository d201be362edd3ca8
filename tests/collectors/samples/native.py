"""Building native programs, sampling them, and reading their stacks from a report."""

from collections import Counter
from pathlib import Path

from tests.runtimes.native.toolchain import compile_to

PROGRAMS = Path(__file__).with_name("programs")


def build(folder, source, options="gcc -O2"):
    return compile_to(folder / Path(source).stem, PROGRAMS / source, options)


def sample(pex, *command, **keys):
    """Returns the collection's path. `keys` are those of the definition."""
    return pex.collect(*command, definition=pex.define(type="*PROFILE", **keys)).collection


def totals(rows, column="samples", key="procedure"):
    found = Counter()
    for row in rows:
        found[row[key]] += row[column] or 0
    return found


def paths(pex, collection, column="samples"):
    """By the procedures on each stack, outermost first."""
    found, stack = Counter(), []
    for row in pex.report(collection, "--tree")["rows"]:
        stack[row["depth"] :] = [row["procedure"]]
        found[tuple(stack)] += row[column]
    return +found


def usual_callers(stacks, procedure):
    """Those above it in most of the samples that have it on their stack."""
    found = Counter()
    for stack, count in stacks.items():
        if procedure in stack:
            found[stack[: stack.index(procedure)]] += count
    assert found, f"{procedure} is on none of {list(stacks)}"
    return found.most_common(1)[0][0]
