"""Sessions that are suspended, resumed, stopped and started again while the job's threads come and go."""

import os
import subprocess
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import psutil

from trials.processes import Failure, start_pex, wait_for_all, wait_until
from trials.trial import ERRORS, PROGRAMS, STATUS, Job, Trial

_SESSIONS = 4
_ENOUGH = Path("enough")


@cache
def _churning(job: Job) -> Job:
    if job.name == "python":
        return Job(job.name, (*job.command[:-1], str(PROGRAMS / "churn.py")), "\n")
    subprocess.run(["cc", "-g", "-pthread", "-o", "churn", PROGRAMS / "churn.c"], check=True)
    return Job(job.name, (os.path.abspath("churn"),), "\n")


def _order(*arguments: str) -> None:
    """Unlike `ask_pex`, it leaves the job running."""
    complaint = Path("complaint")
    _, status = os.waitpid(start_pex(arguments, Path("answer"), complaint), 0)
    if status:
        raise Failure(f"pex {' '.join(arguments)} failed: {complaint.read_text()}")


def race(trial: Trial, dice: Random) -> str:
    trial = replace(trial, job=_churning(trial.job))
    _ENOUGH.unlink(missing_ok=True)
    trial.start(background=True)
    wait_until(lambda: trial.rounds)
    (job,) = (each for each in psutil.Process().children(recursive=True) if _runs(each, trial.job))
    for session in range(_SESSIONS):
        if session:
            _order("start", "TRIAL", "trial.toml", "--pid", str(job.pid))
        for order in ["suspend", "resume"] * dice.randrange(8) + ["suspend"] * dice.randrange(2):
            time.sleep(dice.uniform(0, 0.02))
            _order(order, "TRIAL")
        _order("stop", "TRIAL", "--output", "saved.pex", "--replace")
        _order("report", "saved.pex")
        if not _runs(job, trial.job):
            raise Failure(f"The job died in session {session + 1}. {ERRORS.read_text()}")
    _ENOUGH.touch()
    if wrong := set(wait_for_all().values()) - {0, STATUS}:
        raise Failure(f"Something ended with {wrong}.")
    trial.check_job()
    return f"outlived {_SESSIONS} sessions"


def _runs(process: psutil.Process, job: Job) -> bool:
    try:
        return process.cmdline() == list(job.command)
    except psutil.NoSuchProcess:
        return False
