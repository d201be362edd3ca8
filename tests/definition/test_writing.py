"""A definition's TOML reads back as the same definition."""

import tomllib
from dataclasses import fields

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pex.definition.keys import EVENT_KEYS, KEYS
from pex.definition.model import Definition
from pex.definition.settings import from_settings
from pex.definition.toml import from_toml, to_toml
from pex.model.errors import PexError

PARTS = st.sampled_from(["*", "*ALL", "all", "none", ".", "007", "0*", "a b", "a,b", "a/b", "all/all", 'é"\\', "pay*"])
CODE = st.one_of(
    st.lists(PARTS, min_size=1, max_size=4).map(" ".join),
    st.dictionaries(st.sampled_from(["program", "module", "procedure"]), PARTS, min_size=1),
)
JOB = st.lists(PARTS, min_size=1, max_size=3).map("/".join)
SETTINGS = st.one_of(
    st.fixed_dictionaries({"text": st.text(max_size=20), "maxstg": st.integers(64, 2**24)}),
    st.fixed_dictionaries({"job": st.lists(JOB, min_size=1, max_size=2)}),
    st.fixed_dictionaries({"task": st.lists(PARTS, max_size=2)}),
    st.fixed_dictionaries({"pgm": st.lists(CODE, max_size=2)}),
    st.fixed_dictionaries({"trigger": CODE}),
    st.fixed_dictionaries(
        {
            "type": st.just("profile"),
            "interval": st.floats(0.1, 200),
            "svc": st.booleans(),
            "pgm": st.fixed_dictionaries({"pane": st.integers(1, 65536)}),
        }
    ),
    st.fixed_dictionaries(
        {"type": st.just("trace")},
        optional={
            "trctype": st.lists(st.sampled_from(list(KEYS["trctype"].form.meanings)), min_size=1),
            **{key.keyword: st.lists(st.sampled_from(key.form.events)) for key in EVENT_KEYS},
        },
    ),
)


@settings(max_examples=1000)
@given(SETTINGS)
def test_round_trip(keys):
    try:
        definition = from_settings(keys, default_name="PAY", locate=str)
    except PexError:
        assume(False)
    assert from_toml(to_toml(definition), origin="text", default_name="other") == definition


def test_only_the_types_keys_are_written_with_their_defaults():
    assert tomllib.loads(to_toml(Definition(name="PAY"))) == {
        "dfn": "PAY",
        "text": "",
        "type": "*STATS",
        "job": "*ALL",
        "task": "*ALL",
        "pgm": "*ALL",
        "trigger": "*NONE",
        "dtaorg": "*FLAT",
        "mrgjob": "*YES",
        "builtins": False,
        "maxstg": 100000,
    }


def test_text_cannot_steer_a_terminal():
    assert 'text = "é\\u001b[2J\\u009b\\u202e"\n' in to_toml(Definition(name="PAY", text="é\x1b[2J\x9b\u202e"))


def test_every_attribute_has_a_key():
    assert sorted(key.attribute for key in KEYS.values()) == sorted(field.name for field in fields(Definition))
