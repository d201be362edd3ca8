"""Calls are exact: cProfile is the oracle."""

import json
import shutil
from collections import Counter
from pathlib import Path

import docutils
import pytest

from tests.command import PROGRAMS

DOCUMENT = """
Section {0}
===========

Some *emphasis*, ``code``, a link_{0}_ and a note [#]_.

.. _link_{0}: https://example.org/{0}
.. [#] The note.

- one
- two

  1. nested

=====  =====
left   right
=====  =====
1      2
=====  =====

.. warning:: A directive.
"""


def assert_agrees_with_cprofile(pex, python, command, folder, least):
    """On the ordinary functions below the folder. cProfile counts each resumption of a generator."""
    env = {"PYTHONPATH": str(folder), "PYTHONHASHSEED": "0"}
    oracle = pex.plainly(python, PROGRAMS / "oracle.py", "oracle.json", *command, env=env)
    assert oracle.returncode == 0, oracle.stderr
    outcome = pex.collect(python, "-m", *command, env=env)
    assert outcome.process.stdout == oracle.stdout
    expected, counted, resumable = Counter(), Counter(), set()
    for file, line, name, calls, is_resumable in json.loads((pex.cwd / "oracle.json").read_text()):
        if is_resumable:
            resumable.add((file, line, name))
        elif file.startswith(str(folder)):
            expected[file, line, name] += calls
    for row in outcome.flat:
        if (
            row["file"].startswith(str(folder))
            and (key := (row["file"], row["line"], row["procedure"])) not in resumable
        ):
            counted[key] += row["calls"]
    assert len(expected) >= least
    assert counted == expected
    outcome.assert_whole()


@pytest.mark.every_python
def test_language_features(pex, python):
    assert_agrees_with_cprofile(pex, python, ["language_features"], PROGRAMS, least=12)


def test_docutils(pex, python, tmp_path):
    shutil.copytree(Path(docutils.__file__).parent, tmp_path / "packages" / "docutils")
    (pex.cwd / "document.rst").write_text("".join(map(DOCUMENT.format, range(5))))
    assert_agrees_with_cprofile(pex, python, ["docutils", "document.rst"], tmp_path / "packages", least=500)
