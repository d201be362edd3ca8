"""The warnings for jobs that the session saw only part of: those joined late, and those that outlived its command."""

from pex.collectors.counts import Counts
from pex.collectors.wording import subject
from pex.model.collection import Collection
from pex.session.process_table import ProcessEntry


def add_missed_parts(collection: Collection, processes: list[ProcessEntry], counts: Counts) -> None:
    """`processes` are those of the collection's jobs, in the same order."""
    pairs = list(zip(collection.jobs, processes, strict=True))
    joined_late = {
        (process.pid, process.born): job
        for job, process in pairs
        if process.observation and process.observation.is_late and job.cpu_before_join_ns
    }
    if late := list(joined_late.values()):
        before_ns = sum(job.cpu_before_join_ns or 0 for job in late)
        overhead_ns = sum(area.overhead_ns for area in counts.areas if area.job in joined_late)
        share = before_ns / max(before_ns, sum(job.usage.get("cpu", 0) for job in late) - overhead_ns)
        used, whose = ("It had", "its") if len(late) == 1 else ("Together they had", "their")
        collection.warnings.append(
            f"{subject(late)} was joined after its start. {used} used {before_ns / 1e6:,.1f} ms of CPU by then "
            f"({share:.0%} of {whose} CPU time without pex's overhead), and the calls of that time are missing. "
            "`pex run` counts from the first."
        )
    if left := [
        job for job, process in pairs if process.observation and process.observation.outlived_command and not job.ended
    ]:
        collection.warnings.append(
            f"{subject(left)} outlived the command, and what it did from then on is missing. `pex run --wait-all` "
            "stays until the last descendant has ended."
        )
        collection.complete = False
