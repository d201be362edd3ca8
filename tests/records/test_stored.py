"""Real collections that a release wrote, each with what that release reported of it. Never rewrite either."""

import json
from pathlib import Path

import pytest

STORED = sorted(Path(__file__).with_name("stored").glob("*.pex"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_its_reports_are_the_same(pex, path):
    for options, expected in json.loads(path.with_suffix(".json").read_text()).items():
        rows = pex.report(path, *options.split())["rows"]
        assert len(rows) == expected["count"]
        for row, kept in zip(rows, expected["first"], strict=False):
            assert {name: row[name] for name in kept} == kept
    pex.in_process("view", path, "--no-open", "--output", "page.html")
    assert pex.in_process("query", path, "SELECT count(*) FROM jobs", "--format", "csv").split()[-1] == "3"
