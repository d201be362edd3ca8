"""A definition's selections, as the rules that `agent/core/selection.c` reads."""

import os
import pwd
import re
from collections.abc import Sequence

from pex.definition.model import Definition
from pex.definition.selection import ProgramPattern
from pex.model.patterns import ANY, matches
from pex.process.names import user_name

_PATTERNS_IN_RULE = 4
_MOST_WORDS = 100


def encode_rules(
    definition: Definition, *, command: Sequence[str] = (), pids: Sequence[int] = (), uncounted_file: str | None = None
) -> bytes:
    """With a command the choice of jobs is the agent's. Without one, any job that the agent is in is wanted."""
    rules = [_rule("T", name) for name in definition.threads]
    rules += [_program_rule("P", pattern) for pattern in definition.programs]
    if definition.trigger:
        rules.append(_program_rule("G", definition.trigger))
    rules += [_program_rule("R", pattern) for pattern in definition.request_patterns]
    if uncounted_file:
        rules.append(_rule("X", uncounted_file, ANY, ANY, ANY))
    if command:
        words = (os.path.basename(word) for word in re.findall(r"[\w.+/-]+", " ".join(command)))
        rules += [_rule("C", word) for word in list(dict.fromkeys(words))[:_MOST_WORDS] if 0 < len(word) < 64]
        rules += [_rule("J", job.pid, uid, job.name) for job in definition.jobs for uid in _uids(job.user)]
    else:
        named = [job for job in definition.jobs if (job.pid, job.name) != (ANY, ANY)]
        rules += [_rule("N", job.pid, uid, job.name) for job in named for uid in _uids(job.user)]
        rules += [_rule("N", str(pid), ANY, ANY) for pid in pids]
    return b"".join(rules)


def attached_program_rule(name: str) -> bytes:
    return _rule("C", name)


def selects_thread(patterns: Sequence[str], name: str) -> bool:
    """`task`, for a thread that the agent has not judged."""
    return not patterns or any(matches(pattern, name) for pattern in patterns)


def _rule(letter: str, *patterns: str) -> bytes:
    padded = [*patterns, *[""] * (_PATTERNS_IN_RULE - len(patterns))]
    return (letter + "".join(pattern + "\0" for pattern in padded)).encode("utf-8", "surrogateescape")


def _program_rule(letter: str, pattern: ProgramPattern) -> bytes:
    return _rule(letter, *pattern.file_and_name, pattern.module, pattern.procedure)


def _uids(user: str) -> list[str]:
    """The agent knows users by number: looking a name up would load libraries into the job."""
    if user == ANY:
        return [ANY]
    known = {entry.pw_uid for entry in pwd.getpwall()} | {os.getuid()}
    return [str(uid) for uid in sorted(known) if matches(user, user_name(uid))] or ["nobody's"]
