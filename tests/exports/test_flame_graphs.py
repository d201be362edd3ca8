"""Folded stacks and speedscope's format."""

from pex.render.exports.request import Request
from pex.render.exports.table import export
from tests.analysis.build import call, collection


def test_a_line_for_each_path(tmp_path):
    export("folded", Request(collection(call("main", call("leaf", cpu=2), wait=1)), tmp_path / "out"))
    assert (tmp_path / "out").read_text() == "main (app:1) 1000\nmain (app:1);leaf (app:1) 2000\n"
