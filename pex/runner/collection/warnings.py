"""The warnings of a collection: what is missing from it, and why."""

from collections import defaultdict

from pex.abi.session import MAX_DEPTH, NoteKind, Trouble
from pex.collectors.builder import CollectionBuilder
from pex.collectors.counts import Counts
from pex.collectors.storage import areas_bytes
from pex.collectors.wording import signal_name, subject
from pex.model.collection import Collection
from pex.model.job import Job, Method
from pex.process.untrusted import figure
from pex.runner.sites import unlisted_programs
from pex.session.process_table import SAMPLE_IT, ProcessEntry
from pex.session.session import Session

_OF_PATHS = Trouble.TROUBLE_TREE_FULL | Trouble.TROUBLE_TOO_DEEP
_OF_MAXSTG = Trouble.TROUBLE_TREE_FULL | Trouble.TROUBLE_TABLE_FULL
_OF_UNCOUNTED = Trouble.TROUBLE_NO_ACCESS | Trouble.TROUBLE_FILE_LIMIT
"""With either trouble, a job may have run without counting even how many calls it lost."""
_KEEP_FUNCTIONS = "If it is linked in, link without --gc-sections."
_OF_JOURNAL = Trouble.TROUBLE_NO_ACCESS | Trouble.TROUBLE_FILE_LIMIT | Trouble.TROUBLE_NO_SPACE
"""With any of these troubles, a job may have been unable to record its exit."""
_UNHOOKED = "by a `syscall` instruction that pex had not hooked"
_UNSEEN_END = "ended while the session had no runner, so its figures stop at its last sign of life."


def add_warnings(builder: CollectionBuilder) -> None:
    collection, session, definition = builder.collection, builder.session, builder.session.definition
    about: dict[str, list[Job]] = defaultdict(list)
    may_hide_exits = any(site.trouble() & _OF_JOURNAL for site in session.sites())
    has_counted_losses = any(site.control().lost_calls for site in session.sites())
    collection.lost_more |= builder.needs_agent and any(site.control().unrecorded_gaps for site in session.sites())
    unseen = _unseen_programs(builder) if builder.needs_agent else {}
    for job, process in zip(collection.jobs, builder.jobs, strict=True):
        why_not_entered = process.why_not_entered.replace(SAMPLE_IT, builder.without_agent) * definition.enters_jobs
        unseen_end = _UNSEEN_END * bool(job.ended and process.last_seen_tick)
        for note in filter(None, [*process.notes, unseen_end, why_not_entered, unseen.get(process)]):
            about[note].append(job)
        if process in unseen or (builder.needs_agent and (process.was_lost_at_exec or process.has_lost_calls)):
            collection.intact, collection.lost_more = False, True
        elif builder.needs_agent and NoteKind.NOTE_NO_HOOKS in process.note_kinds:
            collection.lost_more = True
        elif builder.needs_agent and job.method is not Method.HOOKS and (why_not_entered or process.notes):
            counts_its_losses = has_counted_losses and NoteKind.NOTE_NO_AREA in process.note_kinds
            collection.lost_more |= bool(why_not_entered) or not counts_its_losses
        if job.signal and job.handled_its_crash:
            about[f"crashed with {signal_name(job.signal)}, and exited from its handler."].append(job)
        elif job.signal:
            about[f"was killed by {signal_name(job.signal)}."].append(job)
            collection.intact &= builder.survives_signals and job.was_dismissed and _was_reaped_by_sound_parent(process)
        elif job.ended_without_exiting:
            about["ended, but pex could not learn how." if may_hide_exits else "ended without exiting."].append(job)
            collection.intact = False
    collection.warnings += [f"{subject(jobs)} {sentence}" for sentence, jobs in about.items()]

    if programs := unlisted_programs(session):
        collection.warnings.append(
            f"The session's patterns left no room for the name of {', '.join(programs)}, so calls may be missing if "
            "a job ran that program again. Use fewer, more generic patterns."
        )
    add_missed_parts(collection, list(builder.jobs), builder.counts)
    _add_troubles(collection, builder.counts, session)
    if not collection.elapsed_ns:
        collection.warnings.append("The session was suspended throughout. `pex resume` switches collection on.")
    elif definition.jobs and not collection.jobs:
        collection.warnings.append(
            "No job matched `job`. NAME is a process's name, or the script or module that it runs."
        )
    counted_nothing = not len(collection.tree) and not len(collection.procedures)
    selections = {"task": definition.threads, "pgm": definition.programs, "trigger": definition.trigger}
    keys = [f"`{key}`" for key, selection in selections.items() if selection]
    if keys and counted_nothing and any(job.method is Method.HOOKS for job in collection.jobs):
        collection.warnings.append(
            f"Nothing that ran matched {' and '.join(keys)}. Collect without it to see the names."
        )


def _unseen_programs(builder: CollectionBuilder) -> dict[ProcessEntry, str]:
    """The jobs that may have run a program without their agent's knowledge, each with its warning.

    A job that has a note and no hooks, as one in Go has, is known to go uncounted. One whose counting stopped has its
    own warning, and its agent may have left. One that was attached to may have children from before.
    """
    exits = [
        process
        for job, process in zip(builder.collection.jobs, builder.jobs, strict=True)
        if process.exited_unseen and job.ended and (job.method is Method.HOOKS or not process.notes)
        if not process.has_lost_calls
    ]
    unrecorded = sum(site.control().unrecorded_exits for site in builder.session.sites())
    cause = f"ended, or first ran another program, {_UNHOOKED}"
    if unrecorded:  # The count does not tell whose they were.
        cause = f"either could not record its exit, or {cause}"
    unseen = dict.fromkeys(
        exits if len(exits) > unrecorded else (), f"{cause}. The calls of such a program are missing."
    )
    for process in builder.jobs:
        if process.observation and process.observation.lost_agent and not process.has_lost_calls:
            missing = "its calls are missing until pex joined it" if process.joined else "its calls are missing"
            unseen[process] = f"was started {_UNHOOKED}, so {missing}. Give that program to `pex run` itself."
        elif process.has_unseen_child and not process.joined:
            unseen[process] = "had a child that no agent saw start, so the calls of that child's program are missing."
    return unseen


def add_missed_parts(collection: Collection, processes: list[ProcessEntry], counts: Counts) -> None:
    """Warns of jobs that were joined late, or outlived the command. `processes` are those of the collection's jobs."""
    pairs = zip(collection.jobs, processes, strict=True)
    seen = [(job, process.key, process.observation) for job, process in pairs if process.observation]
    joined_late = {key: job for job, key, observation in seen if observation.is_late and job.cpu_before_join_ns}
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
        collection.intact, collection.lost_more = False, True
    if left := [job for job, _, observation in seen if observation.outlived_command and not job.ended]:
        collection.warnings.append(
            f"{subject(left)} outlived the command, and what it did from then on is missing. `pex run --wait-all` "
            "stays until the last descendant has ended."
        )
        collection.intact = False


def _was_reaped_by_sound_parent(process: ProcessEntry) -> bool:
    """A killed job's calls and the kernel's totals of it are then kept."""
    return process.family_totals is not None and process.parent is not None and not process.parent.signal


def _add_troubles(collection: Collection, counts: Counts, session: Session) -> None:
    trouble, lost = Trouble(0), 0
    for site in session.sites():
        control = site.control()
        trouble |= site.trouble()
        lost += figure(control.lost_calls)
        if control.storage_limit < areas_bytes(session.definition) and site.trouble() & _OF_MAXSTG:
            trouble |= Trouble.TROUBLE_NO_SPACE
    if Trouble.TROUBLE_NO_SPACE in trouble:
        trouble &= ~_OF_MAXSTG  # More of it would not have helped.
    collection.lost += lost
    collection.lost_more |= bool(trouble & _OF_UNCOUNTED) and session.definition.uses_hooks
    collection.intact &= not lost and not trouble & ~_OF_PATHS

    storage = f"maxstg ({session.definition.max_storage_kb} KB)"
    assurance = " Totals and the flat report are exact." * collection.has_exact_counts
    missing = "calls, paths, names or jobs" if lost else "paths, names or jobs"
    explanations = {
        Trouble.TROUBLE_NO_SPACE: f"No space was left in {session.memory.parent}, of whose free space a session takes "
        f"a quarter at most, so later {missing} are missing. Make room, or set PEXPLORE_DATA_AREAS to "
        "another directory.",
        Trouble.TROUBLE_TREE_FULL: f"The tree was full, so later paths are under (folded paths).{assurance} Raise "
        f"{storage} to keep them all.",
        Trouble.TROUBLE_TOO_DEEP: f"Calls more than {MAX_DEPTH:,} deep are cut from the tree and shown as "
        f"(folded paths).{assurance}",
        Trouble.TROUBLE_TABLE_FULL: "There was no room for more names, so some procedures are counted as "
        f"(other procedures). Raise {storage}.",
        Trouble.TROUBLE_NO_ACCESS: "A job could not open the session's files, so it or its children have job-level "
        f"figures at most. A mount had hidden {session.memory.parent} from it, or it had no descriptor left, or it had "
        "changed its user or its root directory where it could not reach the runner.",
        Trouble.TROUBLE_FILE_LIMIT: "A job's `ulimit -f` kept it from writing to the session's files, so its "
        "calls, name or children may be missing. Raise that limit.",
        Trouble.TROUBLE_UNTIMED: "Some native calls came from generated code, or from more places than pex has return "
        "stubs for. They are counted, but their time is their caller's.",
        Trouble.TROUBLE_NO_MEMORY: "A job had no memory left for its counters, so some of its figures are missing. "
        "Raise its `ulimit -v`, or its `ulimit -l` if it locks its memory.",
        Trouble.TROUBLE_INTERRUPTED: "Calls were lost in signal handlers that had interrupted pex's hooks. Narrow "
        "`pgm`, or sample with PGMPROF.",
        Trouble.TROUBLE_NO_STATEMENTS: "A job's SQLite statements are missing, as the library lacks sqlite3_sql or "
        f"sqlite3_stmt_busy. {_KEEP_FUNCTIONS}",
        Trouble.TROUBLE_NO_COMMITS: "A job's SQLite commits are missing, as the library lacks some of the functions "
        f"that tell of a connection. {_KEEP_FUNCTIONS}",
    }
    collection.warnings += [explanations[kind] for kind in trouble]
    apart = set(counts.procedures.thread.tolist())
    if any(thread.has_evicted and number in apart for number, thread in enumerate(counts.threads)):
        collection.warnings.append(
            "Storage ran short, so a part of some threads' calls is kept only in the sum of all jobs. Raise "
            f"{storage} to have them all by job and by thread."
        )
