"""What C and Python each declare of the tracepoints has to agree."""

import re
from pathlib import Path

import pex.sampler

from pex.collectors.syscalls.tracepoint import Tracepoints


def test_the_fields_are_in_the_same_order():
    header = (Path(pex.sampler.__file__).with_name("svc") / "events.h").read_text()
    body = re.search(r"struct tracepoints \{(.*?)\}", header, re.DOTALL)[1]
    assert re.findall(r"(\w+)[,;]", body) == [name for name, _ in Tracepoints._fields_]
