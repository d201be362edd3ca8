"""Too little disk, too few descriptors or too little memory, for pex or for the job alone."""

import subprocess
from contextlib import suppress
from pathlib import Path
from random import Random

from trials.processes import Failure, wait_for_all, wait_until
from trials.trial import AREAS, ERRORS, LIBRARY, STATUS, Trial


def _judge(trial: Trial, status: int) -> str:
    """Either pex refuses before the job starts, or the job runs as it does without pex."""
    is_refused = status == 2 and not trial.rounds
    trial.check_job(is_cut_short=is_refused)
    if not is_refused and status != STATUS:
        raise Failure(f"pex ended with {status}: {ERRORS.read_text()}")
    return "refused" if is_refused else "ran"


def _fill(path: Path) -> None:
    with suppress(OSError), path.open("wb", buffering=0) as file:
        while file.write(bytes(65536)):
            pass


def fill_disk(trial: Trial, dice: Random) -> str:
    folder, is_sudden = dice.choice([AREAS, AREAS, LIBRARY]), dice.random() < 0.5
    size_kb = 8000 if is_sudden else round(2 ** dice.uniform(3, 10 if folder == AREAS else 6))
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size_kb}k", "none", folder], check=True)
    try:
        pid = trial.start()
        if is_sudden:
            rounds = dice.randint(1, 30)
            wait_until(lambda: trial.rounds >= rounds)
            _fill(folder / "filler")
        result = _judge(trial, wait_for_all()[pid])
        trial.check_collection(has_all_calls=False)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
    return f"{folder} {'filled in mid-run' if is_sudden else 'on a small disk'}: {result}"


def _limit(trial: Trial, option: str, limit: int, *, is_on_pex: bool, agent_takes: int = 0) -> str:
    under, without_agent = (["prlimit", f"--{option}={most}"] for most in (limit, limit - agent_takes))
    plain = subprocess.run([*without_agent, *trial.job.command], capture_output=True, text=True, timeout=60)
    if plain.stdout != trial.job.output:
        return "the job alone needs more than the agent would leave"
    pid = trial.start(pex_under=under) if is_on_pex else trial.start(job_under=under)
    try:
        result = _judge(trial, wait_for_all()[pid])
        trial.check_collection(has_all_calls=False)
    except Failure as failure:
        raise Failure(f"With {under[1]} on {'pex' if is_on_pex else 'the job'}: {failure}") from None
    return f"{option} limit on {'pex' if is_on_pex else 'the job'}: {result}"


def limit_descriptors(trial: Trial, dice: Random) -> str:
    is_on_pex = dice.random() < 0.6
    return _limit(trial, "nofile", dice.randint(6, 30) if is_on_pex else dice.randint(4, 8), is_on_pex=is_on_pex)


def limit_memory(trial: Trial, dice: Random) -> str:
    is_on_pex = dice.random() < 0.5
    megabytes = 2 ** (dice.uniform(8.5, 10.5) if is_on_pex else dice.uniform(4.5, 9))
    return _limit(trial, "as", int(megabytes * 2**20), is_on_pex=is_on_pex, agent_takes=5 * 10**6)
