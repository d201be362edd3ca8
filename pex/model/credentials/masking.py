"""Replacing credentials with a mask. Masking again changes nothing."""

import os.path
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from pex.model.credentials.hints import may_hold_one
from pex.model.job import Job

if TYPE_CHECKING:
    from pex.model.collection import Collection  # It brings numpy, which a launch does not wait for.
    from pex.model.credentials.finding import Found

MASK = "***"
_UNMISTAKABLE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^/].{7,}", re.S)
"""A credential that is masked wherever else it turns up. A plain word, such as `postgres`, may be innocent there."""
_MOST_SOUGHT = 100
LONGEST_COMMAND = 1024
"""The bytes of a job's arguments that the journal keeps."""


def masked_arguments(arguments: Sequence[str]) -> list[str]:
    command = shlex.join(arguments)
    result = _Masker([command]).command(command)
    return list(arguments) if result == command else shlex.split(result)


def masked(collection: "Collection") -> "Collection":
    """A copy with no credential in its commands, its names of jobs and threads, its warnings or its events."""
    of_origins, of_jobs = [each.command for each in collection.origins], [each.command for each in collection.jobs]
    masker = _Masker([collection.command, *of_origins, *of_jobs])
    jobs = [masker.job(job) for job in collection.jobs]
    renamed = [(old, new) for old, new in zip(collection.jobs, jobs, strict=True) if old.name != new.name]

    def warning(sentence: str) -> str:
        for old, new in renamed:
            sentence = sentence.replace(f"{old.name} (pid {old.pid})", f"{new.name} (pid {new.pid})")
        return masker.text(sentence)

    trace, name = collection.trace, cache(masker.name)
    return replace(
        collection,
        command=masker.command(collection.command),
        origins=[replace(origin, command=masker.command(origin.command)) for origin in collection.origins],
        jobs=jobs,
        threads=[
            each if name(each.name) == each.name else replace(each, name=name(each.name)) for each in collection.threads
        ],
        warnings=list(map(warning, collection.warnings)),
        trace=trace and replace(trace, objects=list(map(masker.text, trace.objects))),
    )


class _Masker:
    """The masker knows the credentials of all the commands, as a script may hand its own to a child by position."""

    def __init__(self, commands: Iterable[str]) -> None:
        self._found = {command: _in_command(command) for command in dict.fromkeys(commands)}
        self._jobs: dict[tuple[str, str], tuple[str, str]] = {}
        values = {value for found in self._found.values() for value, _ in found if _UNMISTAKABLE.fullmatch(value)}
        longest = sorted(values, key=lambda value: (-len(value), value))[:_MOST_SOUGHT]
        self._known = [value for value in longest if MASK not in value and shlex.quote(value).count("'") <= 2]
        for command, found in self._found.items():
            found += _at_truncation(command, self._known)

    def command(self, command: str) -> str:
        """A command from `shlex.join` keeps that quoting, whether it is masked before or after."""
        result = self._without_known(_hidden(command, self._found[command]))
        with suppress(ValueError):
            if result != command and shlex.join(shlex.split(command)) == command:
                return shlex.join(shlex.split(result))
        return result

    def job(self, job: Job) -> Job:
        if (key := (job.name, job.command)) not in self._jobs:  # Thousands of jobs may share them.
            self._jobs[key] = self._name_of_job(*key), self.command(job.command)
        name, command = self._jobs[key]
        return job if (name, command) == key else replace(job, name=name, command=command)

    def _name_of_job(self, name: str, command: str) -> str:
        """In `node --token VALUE app.js`, the value has been taken for the script that names the job."""
        is_misnamed = any(name == os.path.basename(value) for value, _ in self._found[command])
        return os.path.basename(command.partition(" ")[0]) if is_misnamed else self.name(name)

    def name(self, name: str) -> str:
        """A process can take any title, such as its command line."""
        return self._without_known(_hidden(name, _in_command(name)))

    def text(self, text: str) -> str:
        """Not a command: in the path /sales/key=2024 nothing is masked."""
        return self._without_known(_hidden(text, _in_text(text)))

    def _without_known(self, text: str) -> str:
        for value in self._known:
            text = text.replace(value, MASK)
        return text


def _in_command(command: str) -> list["Found"]:
    if not may_hold_one(command):
        return []
    from pex.model.credentials.finding import in_script

    return list(in_script(command))


def _at_truncation(command: str, known: list[str]) -> list["Found"]:
    if len(command.encode(errors="replace")) < LONGEST_COMMAND - 1:
        return []
    from pex.model.credentials.truncation import truncated_word, unfinished

    word = truncated_word(command, LONGEST_COMMAND)
    return list(unfinished(word, known)) if word else []


def _in_text(text: str) -> list["Found"]:
    if "@" not in text and "?" not in text:
        return []
    from pex.model.credentials.finding import in_any_text

    return list(in_any_text(text))


def _hidden(text: str, found: Iterable["Found"]) -> str:
    """Each credential's characters give way to one mask. The quotes around and among them stay."""
    starts, hidden = set(), set[int]()
    for _, spans in sorted(found, key=lambda each: each[1]):
        positions = [position for start, end in spans for position in range(start, end)]
        starts |= set(positions[:1]) - hidden
        hidden.update(positions)
    if not hidden:
        return text
    return "".join(MASK if at in starts else "" if at in hidden else each for at, each in enumerate(text))
