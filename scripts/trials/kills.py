"""SIGKILL for the job, for pex or for both, at a random moment."""

import time
from contextlib import suppress
from functools import cache
from random import Random

import psutil

from trials.processes import Failure, wait_for_all, wait_until
from trials.trial import STATUS, Trial


@cache
def _duration_s(trial: Trial) -> float:
    """Of a session that is left alone. The first makes the native plans."""
    began = time.monotonic()
    pid = trial.start()
    if wait_for_all()[pid] != STATUS:
        raise Failure("It fails even when it is left alone.")
    return time.monotonic() - began


def _await_moment(trial: Trial, dice: Random) -> None:
    """Half are tied to the job's progress, so that they fall within its life however busy the machine is."""
    if dice.random() < 0.5:
        time.sleep(dice.uniform(0, _duration_s(trial)))
    else:
        rounds = dice.randint(1, 40)
        wait_until(lambda: trial.rounds >= rounds)
        time.sleep(dice.uniform(0, 0.002))


def _kill(trial: Trial, victim: str) -> bool:
    """Whether there was any such process."""
    own, was_found = psutil.Process(), False
    wanted = {"job": [list(trial.job.command)], "pex": [own.cmdline()]}
    wanted["both"] = wanted["job"] + wanted["pex"]
    for process in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.cmdline() in wanted[victim]:
                process.kill()
                was_found = True
    return was_found


def kill(trial: Trial, dice: Random) -> str:
    _duration_s(trial)
    victim, background = dice.choice(["job", "job", "pex", "pex", "both"]), dice.random() < 0.3
    pid = trial.start(background=background)
    _await_moment(trial, dice)
    rounds = trial.rounds
    was_found = _kill(trial, victim)
    statuses = wait_for_all()
    if wrong := set(statuses.values()) - {0, STATUS, -9, 128 + 9}:
        raise Failure(f"Something ended with {wrong}, and pex with {statuses[pid]}.")
    trial.check_job(is_cut_short=victim != "pex" or not trial.rounds)
    trial.check_collection(has_all_calls=rounds > 0 or victim == "job")
    phase = "before the first round" if not rounds else "after the last round" if rounds == 40 else "in mid-run"
    return f"killed {victim} {phase}" if was_found else "nothing was there to kill"
