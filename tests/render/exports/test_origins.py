"""Collections that were imported from z/OS, or merged from several hosts."""

import pstats
from dataclasses import replace

import pytest

from pex.analysis.merge.collections import merge
from pex.model.errors import PexError
from tests.analysis.traces import event, traced
from tests.render.exports.examples import exported, tree
from tests.render.exports.readers import folded, pprof_top
from tests.render.exports.timeline import slices
from tests.zos.made import imported, queue, step, thread

NIGHT = imported(step("PAY", "PAY", "PAY", ziip=30, blocks=12), thread("CICS", queue("ORDERS", put=(5, 40, 90))))


def fleet(made):
    return merge([replace(made, machine=replace(made.machine, host=host)) for host in "ab"], ["a", "b"], "FLEET")


@pytest.mark.parametrize(("metric", "in_steps", "in_mq"), [(None, 10**6, 40), ("zIIP", 300_000, 0), ("blocks", 12, 0)])
def test_z_os_has_its_own_levels_and_metrics(metric, in_steps, in_mq, tmp_path):
    lines = folded(exported(NIGHT, "folded", tmp_path, metric=metric))

    assert lines.pop(("SYSA", "PAY", "PAY", "PAY")) == in_steps
    assert [(stack[:2], weight) for stack, weight in lines.items()] == [(("CICS", "ORDERS"), in_mq)] * bool(in_mq)


def test_a_job_a_step_and_a_program_of_one_name_stay_apart(tmp_path):
    top = pprof_top(exported(NIGHT, "pprof", tmp_path), "-tagfocus=job_id=JOB00042")
    stats = pstats.Stats(str(exported(NIGHT, "pstats", tmp_path))).stats

    assert (top["PAY (job)"], top["PAY (step PAY)"], top["PAY (program)"]) == ((0, 10**9), (0, 10**9), (10**9, 10**9))
    assert [stats[place, 0, "PAY"][2:4] for place in ("job", "step PAY", "program")] == [(0, 1), (0, 1), (1, 1)]


@pytest.mark.parametrize(("options", "message"), [({"metric": "wait"}, "no metric"), ({"by": ("thread",)}, "z/OS")])
def test_what_z_os_does_not_measure_is_refused(options, message, tmp_path):
    with pytest.raises(PexError, match=message):
        exported(NIGHT, "folded", tmp_path, **options)


def test_hosts_apart(tmp_path):
    made = fleet(tree())

    assert folded(exported(made, "folded", tmp_path))["main (app:1)",] == 2000
    assert folded(exported(made, "folded", tmp_path, by=("host",)))["b", "main (app:1)"] == 1000
    assert folded(exported(made, "folded", tmp_path, by=("job",)))["b", "app.py (pid 100)", "main (app:1)"] == 1000
    assert pprof_top(exported(made, "pprof", tmp_path), "-tagfocus=host=b")["app.main"][0] == 10**6


def test_jobs_with_one_pid_get_a_process_each(tmp_path):
    made = fleet(traced(event("call", "main"), event("return", "main")))

    assert list(slices(exported(made, "perfetto", tmp_path))) == ["MainThread 100/100", "MainThread 10000001/100"]
