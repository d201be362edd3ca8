"""The heap's totals in other tools, with their lines."""

import re

from tests.render.exports import readers
from tests.render.exports.examples import exported, memory


def test_pprof_has_the_usual_sample_types_and_the_peak(tmp_path):
    path = exported(memory(), "pprof", tmp_path)
    types = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes peak_space/bytes[dflt] elapsed"
    assert types in readers.pprof(path, "-raw")
    text = readers.pprof(path, "-top", "-lines", "-inuse_space", "-unit=B")
    assert re.findall(r"^ *(\d+)B.* (\S+:\d+)$", text, re.M) == [("30", "/src/app.py:4")]


def test_a_flame_graph_has_the_peak_by_statement(tmp_path):
    stacks = readers.folded(exported(memory(), "folded", tmp_path, by=("statement",)))
    assert stacks == {("main (app:2)", "load (app:3)"): 500}


def test_callgrind_keeps_the_counts_of_calls_exact(tmp_path):
    assert "events: peak_bytes unfreed_bytes" in exported(memory(), "callgrind", tmp_path).read_text()
    assert re.findall(r"calls=(\d+)", exported(memory(), "callgrind", tmp_path, metric="cpu").read_text()) == ["5"]
