"""A definition's TOML reads back as the same definition."""

import tomllib

from hypothesis import assume, given, settings

from pex.definition.model import Definition
from pex.definition.toml import from_toml, to_toml
from pex.definition.validation import from_settings
from pex.model.errors import PexError
from tests.definition.strategies import SETTINGS


@settings(max_examples=1000)
@given(SETTINGS)
def test_round_trip(keys):
    try:
        definition = from_settings(keys, default_name="PAY", locate=str)
    except PexError:
        assume(False)
    assert from_toml(to_toml(definition), origin="text", default_name="other") == definition


def test_only_the_types_keys_are_written_with_their_defaults():
    assert tomllib.loads(to_toml(Definition(dfn="PAY"))) == {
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
        "requests": False,
        "sql": False,
        "heap": False,
        "source": True,
        "maxstg": 100000,
    }


def test_text_cannot_steer_a_terminal():
    assert 'text = "é\\u001b[2J\\u009b\\u202e"\n' in to_toml(Definition(dfn="PAY", text="é\x1b[2J\x9b\u202e"))


def test_the_model_reads_and_writes_by_ibms_keywords():
    definition = Definition(dfn="pay", tasks="worker*", dtaorg="hier")
    assert (definition.name, definition.threads, definition.hierarchical) == ("PAY", ("worker*",), True)
    assert Definition(**definition.settings()) == definition
