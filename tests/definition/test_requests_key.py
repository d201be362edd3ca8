"""The key `requests` is a switch or a list of patterns."""

import pytest

from pex.definition.toml import from_toml, to_toml
from pex.model.errors import PexError


def read(text):
    return from_toml(text, origin="pay.toml", default_name="PAY")


@pytest.mark.parametrize(
    ("value", "is_web", "procedures"),
    [("true", True, []), ('"*NO"', False, []), ('"pay * post"', False, ["post"]), ('{program = "on"}', False, ["*"])],
)
def test_it_is_written_as_it_was_read(value, is_web, procedures):
    definition = read(f"requests = {value}")
    assert (definition.web_requests, [each.procedure for each in definition.request_patterns]) == (is_web, procedures)
    assert read(to_toml(definition)) == definition


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('requests = "*ALL"', "Not every procedure"),
        ('requests = true\ntrigger = "pay"', "a trigger would leave out"),
        ('requests = true\ntype = "*TRACE"\ntrctype = "*PRFDTA"', "samples alone"),
    ],
)
def test_what_cannot_be_honoured_is_refused(text, reason):
    with pytest.raises(PexError, match=reason):
        read(text)
