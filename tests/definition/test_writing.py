"""A definition's TOML reads back as the same definition."""

import tomllib
from dataclasses import fields

from hypothesis import assume, given, settings

from pex.definition.keys import KEYS
from pex.definition.model import Definition
from pex.definition.settings import from_settings
from pex.definition.toml import from_toml, to_toml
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
