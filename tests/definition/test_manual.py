"""docs/definitions.md keeps up with the code."""

import re
from pathlib import Path

from pex.definition.model import KEYS
from pex.definition.toml import from_toml

MANUAL = (Path(__file__).parents[2] / "docs" / "definitions.md").read_text(encoding="utf-8")


def test_every_key_and_special_value_is_there():
    words = list(KEYS)
    words += [word for key in KEYS.values() for word in key.words]
    assert [word for word in words if f"`{word}`" not in MANUAL] == []


def test_the_examples_are_valid():
    examples = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    types = {from_toml(example, origin="example", default_name="example").type for example in examples}
    assert types == {"*STATS", "*PROFILE", "*TRACE"}
