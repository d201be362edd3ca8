"""CL text as what it asks for."""

import pytest

from pex.definition.cl.program import read_program
from pex.definition.validation import from_settings
from pex.model.errors import PexError

OWN_JOB = "77/*ALL/bash"


def program(text):
    return read_program(text, own_job=OWN_JOB)


def action(text):
    """That of the last command."""
    return program(text).steps[-1].action


def definition(text):
    added = action(text)
    return from_settings(added.settings, default_name=added.name, locate=str)


def keys(text):
    return definition(text).settings()


def refusal(text):
    with pytest.raises(PexError) as refused:
        program(text)
    return str(refused.value)
