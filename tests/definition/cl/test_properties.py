"""A definition's CL reads back as the same definition, and no text makes the reader fail in any way but its own."""

from contextlib import suppress

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from pex.definition.cl.commands import COMMANDS
from pex.definition.cl.writer import to_cl
from pex.definition.model import KEYS
from pex.definition.validation import from_settings
from pex.model.errors import PexError
from tests.definition.cl.reading import definition, program
from tests.definition.strategies import SETTINGS

AWKWARD = st.lists(
    st.sampled_from(
        [
            *"'\"+-&()/*é ",
            "/* ",
            " */",
            "*N",
            "*SAME",
            "*BLANK",
            "*PEP",
            "*LIBL/",
            "*NONE",
            "X",
            "A:",
            " " * 70,
            "Z" * 66,
        ]
    ),
    min_size=1,
    max_size=4,
).map("".join)
CODE = st.dictionaries(st.sampled_from(["program", "module", "procedure"]), AWKWARD, min_size=1)
FURTHER = st.one_of(
    *(st.fixed_dictionaries({key: AWKWARD}) for key in ("text", "job", "task")),
    *(st.fixed_dictionaries({key: CODE}) for key in ("pgm", "trigger")),
    st.fixed_dictionaries({"dfn": st.sampled_from(["A-", "1.5", "$#@_", "PGM", "N" * 64]), "mrgjob": st.booleans()}),
    st.fixed_dictionaries({"dtaorg": st.just("hier"), "builtins": st.booleans()}),
    st.fixed_dictionaries(
        {"type": st.just("profile"), "prftype": st.just("job"), "source": st.booleans(), "mincpu": st.floats(0, 100)}
    ),
    st.fixed_dictionaries({"type": st.just("trace"), "trcfull": st.just("wrap"), "sltevt": st.booleans()}),
)


@pytest.mark.slow
@settings(max_examples=500)
@given(SETTINGS | FURTHER)
@example({"pgm": ["*", "a"], "trigger": "*", "text": "two\nlines"})
def test_round_trip(keys):
    try:
        original = from_settings(keys, default_name="PAY", locate=str)
    except PexError:
        assume(False)
    text = to_cl(original)
    assert definition(text) == original
    assert not program(text).notes
    assert all(len(line) <= 80 and line.isprintable() for line in text.split("\n"))


WORDS = st.sampled_from(
    [
        *("A", "A*", "*", "*ALL", "*N", "*NONE", "*SAME", "*TRACE", "*PROFILE", "*OUTFILE", "*MGTCOL", "CPF0000"),
        *("1", "0,5", "1E999", "L/P", "''", "'/\0'", "'\udcff'", "UX'00'", "GOTO", "L:", "+\n", "\n", "/*", "*/"),
        *("(", ")", "'", "()", "(A B)", "((A))"),
    ]
)


@st.composite
def commands(draw):
    name = draw(st.sampled_from(sorted(COMMANDS)))
    keywords = st.sampled_from(COMMANDS[name].signature.keywords or [keyword.upper() for keyword in KEYS])
    parameters = draw(st.dictionaries(keywords, st.lists(WORDS, max_size=3).map(" ".join), max_size=3))
    return " ".join([name, draw(st.just("A") | WORDS), *(f"{key}({value})" for key, value in parameters.items())])


@settings(max_examples=200)
@given(st.lists(commands(), min_size=1, max_size=3).map("\n".join) | st.text())
def test_any_text_is_refused_or_runs_to_an_end(text):
    with suppress(PexError):
        checked, performed = program(text), []
        checked.run(performed.append, print)
        assert len(performed) <= len(checked.steps)
