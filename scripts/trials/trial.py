"""One session of a job whose right output is known, and the checks of what became of both."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trials.processes import Failure, ask_pex, start_pex

STATUS = 7
OUTPUT, ERRORS, LIBRARY, AREAS = map(Path, ("output", "errors", "library", "areas"))
PROGRAMS = Path(__file__).with_name("programs")
DEFINITIONS = {
    "tree": 'dtaorg = "*HIER"',
    "flat": 'dtaorg = "*FLAT"\nmrgjob = "*NO"',
    "profile": 'type = "*PROFILE"\nprftype = "*PGM"\nsource = false\nmincpu = 100',
    "stacks": 'type = "*PROFILE"\nprftype = "*JOB"\nsvc = true\nsource = false\nmincpu = 100',
    "calls": 'type = "*TRACE"\ntrctype = ["*CALLRTN", "*FILEOPEN", "*TASKSWT"]',
    "wrap": 'type = "*TRACE"\ntrctype = ["*CALLRTN", "*HEAP", "*TASKSWT"]\ntrcfull = "*WRAP"\nmaxstg = 1024',
}


@dataclass(frozen=True)
class Job:
    name: str
    command: tuple[str, ...]
    output: str


def make_jobs() -> list[Job]:
    subprocess.run(["cc", "-g", "-pthread", "-o", "rounds", PROGRAMS / "rounds.c"], check=True)
    commands = {
        "python": (sys.executable, "-S", "-Wignore", str(PROGRAMS / "rounds.py")),
        "native": (os.path.abspath("rounds"),),
    }
    return [
        Job(name, command, subprocess.run(command, capture_output=True, text=True).stdout)
        for name, command in commands.items()
    ]


@dataclass(frozen=True)
class Trial:
    job: Job
    definition: str

    def start(self, *, background: bool = False, pex_under: Sequence[str] = (), job_under: Sequence[str] = ()) -> int:
        """Returns the pid of pex."""
        for folder in (LIBRARY, AREAS):
            folder.mkdir(exist_ok=True)
            for kept in folder.glob("pex*" if folder == AREAS else "[cs]*s"):
                shutil.rmtree(kept)
        OUTPUT.write_text("")
        Path("trial.toml").write_text(DEFINITIONS[self.definition])
        begin = ["start", "TRIAL", "trial.toml"] if background else ["run", "trial.toml", "--name", "TRIAL", "--quiet"]
        return start_pex([*begin, "--", *job_under, *self.job.command], OUTPUT, ERRORS, pex_under)

    @property
    def rounds(self) -> int:
        """Those that the job has finished."""
        return OUTPUT.read_text().count("\n")

    def check_job(self, *, is_cut_short: bool = False) -> None:
        output, errors = OUTPUT.read_text(), ERRORS.read_text()
        if not (self.job.output.startswith(output) if is_cut_short else output == self.job.output):
            raise Failure(f"The job's output is wrong, after {self.rounds} rounds. {errors}")
        if "Traceback" in errors:
            raise Failure(errors)

    def check_collection(self, *, has_all_calls: bool) -> None:
        """Whatever was left is stopped and opened. Calls may be missing only with a warning."""
        saved = "TRIAL"
        if (LIBRARY / "sessions" / saved).exists():
            ask_pex("stop", "TRIAL", "--output", saved := "saved.pex", "--replace")
        elif not self.rounds and not list(LIBRARY.glob("collections/TRIAL*")):
            return
        if self.definition in ("profile", "stacks", "wrap"):
            ask_pex("report", saved)
            return
        if self.definition == "calls":
            report = json.loads(ask_pex("report", saved, "--type", "trace", "--format", "json"))
            calls = sum(row["procedure"] == "one_round" and row["event"] == "call" for row in report["rows"])
        else:
            report = json.loads(ask_pex("report", saved, "--flat", "--format", "json"))
            calls = sum(row["calls"] for row in report["rows"] if row.get("procedure") == "one_round")
        if calls > self.rounds + 1 or (calls < self.rounds and (has_all_calls or not report["warnings"])):
            raise Failure(f"The job finished {self.rounds} rounds, and {calls} were counted. {report['warnings']}")
