"""The JSON Schema against pex's own reading."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from pex.definition.lookup import SHIPPED
from pex.definition.model import KEYS
from pex.definition.schema import definition_schema
from pex.definition.toml import from_toml, read_definition
from pex.definition.validation import from_settings
from pex.model.errors import PexError

SCHEMA = Draft7Validator(definition_schema())
COMPLETE = [read_definition(path).settings() for path in sorted(SHIPPED.glob("*.toml"))]


def accepts(keys):
    try:
        return bool(from_settings(keys, default_name="A", locate=str))
    except PexError:
        return False


def test_it_is_a_schema_with_every_key():
    Draft7Validator.check_schema(SCHEMA.schema)
    assert list(SCHEMA.schema["properties"]) == list(KEYS)
    for keys in COMPLETE:
        SCHEMA.validate(keys)


@settings(max_examples=40)
@given(st.sampled_from(COMPLETE), st.randoms(use_true_random=True))
def test_any_spelling_is_accepted(keys, random):
    def cased(text):
        return "".join(random.choice([char.lower(), char.upper()]) for char in text)

    def respelled(value):
        if isinstance(value, list):
            return respelled(value[0]) if len(value) == 1 else list(map(respelled, value))
        return cased(value.removeprefix(random.choice(["*", ""]))) if isinstance(value, str) else value

    written = {cased(key): respelled(value) for key, value in keys.items()}
    assert accepts(written)
    SCHEMA.validate(written)


@pytest.mark.parametrize(
    "text",
    [
        'TYPE = " trace "\nTrcType = "heap, *dskio1"\nstgevt = ["Allocate"]\nTasks = "worker*"\nmaxstg = "1000"',
        'type = "profile"\ninterval = 0.1\nsvc = "yes"\npgm = [{ Program = "pay", pane = 16 }, "a b"]',
        'dfn = 42\nmrgjob = false\nbuiltins = 1\ntrigger = ["a b c"]\ntask = []\npgm = { module = "m" }',
    ],
)
def test_loose_files_are_accepted(text):
    assert from_toml(text, origin="test", default_name="A")
    SCHEMA.validate(tomllib.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "colour = 1",
        'DtaOrg = "tree"',
        "interval = 1",
        'Type = "Profile"\nDTAORG = "hier"',
        'type = "profile"\ninterval = 500',
        'type = "trace"\ndskevt = ["read", "alloc"]',
        "maxstg = 1",
        'job = "a, b"',
        'pgm = { function = "f" }',
        'mrgjob = "maybe"',
    ],
)
def test_mistakes_are_marked(text):
    with pytest.raises(PexError):
        from_toml(text, origin="test", default_name="A")
    assert not SCHEMA.is_valid(tomllib.loads(text))
