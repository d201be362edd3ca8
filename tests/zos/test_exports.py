"""The exports hold an imported collection, and keep apart a job, a step and a program of one name."""

import gzip
import pstats

import pytest

from pex.render.exports.request import Request
from pex.render.exports.table import export
from tests.zos.made import MQ, imported, step


@pytest.fixture
def exported(tmp_path):
    def write(name, metric=None, by=()):
        collection = imported(step("PAY", "PAY", "PAY", ziip=7), *MQ)
        export(name, Request(collection, tmp_path / name, True, metric, by))
        return tmp_path / name

    return write


def test_pstats(exported):
    stats = pstats.Stats(str(exported("pstats"))).stats
    assert {key[0]: entry[2:4] for key, entry in stats.items() if key[2] == "PAY"} == {
        "job": (0, 1),
        "step PAY": (0, 1),
        "program": (1, 1),
    }


def test_folded(exported):
    assert exported("folded", "ziip", ("job",)).read_text() == "PAY (JOB00042);SYSA;PAY;PAY;PAY 70000\n"
    assert "CICSA;REPLIES;MQPUT1 900\n" in exported("folded").read_text()


def test_pprof(exported):
    data = gzip.decompress(exported("pprof").read_bytes())
    assert all(name in data for name in (b"PAY (job)", b"PAY (step PAY)", b"JOB00042", b"ziip"))
