"""Carries out what CL commands ask for, with the library's definitions, sessions and collections."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

import click

from pex.cli.options import say, say_saved
from pex.definition.cl import actions
from pex.definition.lookup import SUFFIX, definition_files, find_by_name, find_definition
from pex.definition.spelling import listed
from pex.definition.store import add_definition, add_filter, remove_definition, save_definition, trigger_of
from pex.library import COLLECTION_SUFFIX, Library
from pex.model.errors import PexError
from pex.model.patterns import matches
from pex.runner import lifecycle
from pex.runner.background import start_in_background
from pex.session.session import Request, Session

_CONTROLS = {
    "suspend": (lifecycle.suspend, "is suspended"),
    "resume": (lifecycle.resume, "is collecting"),
    "discard": (lifecycle.discard, "has ended, and its data is deleted"),
}


@dataclass(frozen=True)
class ActionRunner:
    library: Library
    replace: bool

    def perform(self, action: actions.Operation) -> None:
        library = self.library
        match action:
            case actions.AddDefinition(name, settings):
                say(f"Saved {name} as {add_definition(name, settings, library, replace=self.replace)}")
            case actions.ChangeDefinition(name, settings):
                self._change(name, settings)
            case actions.Remove("definition", member) if "*" not in member.name:
                say(f"Removed {remove_definition(member.name, library)}")
            case actions.Remove(kind, member):
                self._remove(kind, member)
            case actions.AddFilter(name, settings):
                say(f"Saved the filter {name} as {add_filter(name, settings, library, replace=self.replace)}")
            case actions.Start():
                self._start(action)
            case actions.Control(session, change):
                control, outcome = _CONTROLS[change]
                control(Session(library, session))
                say(f"{session} {outcome}.")
            case actions.Stop():
                self._stop(action)
            case actions.Print():
                self._print(action)
            case actions.Delay(seconds):
                time.sleep(seconds)
            case _:
                assert_never(action)

    def _change(self, name: str, settings: dict[str, object]) -> None:
        if find_by_name(name, definition_files(self.library)) is None:
            raise PexError(f"There is no definition {name}. ADDPEXDFN adds one.")
        saved = save_definition(name, settings, self.library)
        if saved.dropped:
            say(f"Dropped {listed(saved.dropped, 'and').upper()}, which this change left with no use.")
        say(f"Changed {name} in {saved.path}" if saved.written else f"Nothing to change in {name}.")

    def _remove(self, kind: str, member: actions.Member) -> None:
        library, pattern = self.library, member.name
        files: Iterable[Path]
        if member.directory:
            files = filter(_is_collection, member.directory.glob("*" + COLLECTION_SUFFIX))
        elif kind == "definition":
            files = (file.path for file in definition_files(library) if file.location == "library")
        else:
            files = library.filters.glob("*" + SUFFIX) if kind == "filter" else library.stored_collections()
        if not (found := sorted(path for path in files if matches(pattern, path.stem))):
            where = member.directory or library.root
            raise PexError(f"There is no {kind} {'' if pattern == '*' else pattern + ' '}in {where}.")
        for path in found:
            path.unlink()
            say(f"Removed {path}")

    def _start(self, action: actions.Start) -> None:
        definition = find_definition(action.definition, self.library)
        if action.filter:
            if definition.trigger:
                raise PexError(f"{definition.name} has a trigger of its own, and a session takes one. Leave out FTR.")
            definition = definition.model_copy(update={"trigger": trigger_of(action.filter, self.library)})
        request = Request(replace=self.replace, suspended=action.suspended)
        session = lifecycle.create(self.library, action.session, definition, request, is_named_later=True)
        message = start_in_background(session)
        state = "suspended" if action.suspended else "collecting"
        say(f"{session.name} is {state}. {message} End it with: ENDPEX SSNID({session.name})")

    def _stop(self, action: actions.Stop) -> None:
        session, path = Session(self.library, action.session), self._path(action.member)
        replace = action.replace or self.replace or (path == session.destination and session.plan.request.replace)
        if path.exists() and not replace and not session.has_ended:
            raise PexError(f"{path} already exists. Add RPLDTA(*YES), or name another DTAMBR. The session goes on.")
        say_saved(self.library, lifecycle.stop(session, path, replace=replace).absolute())

    def _print(self, action: actions.Print) -> None:
        from pex.cli.reports.report import command as report  # Imports numpy, which other CL commands do not need.

        arguments = list(action.options)
        if action.output:
            arguments += [f"--output={action.output}", *(["--replace"] if action.replace or self.replace else [])]
        member = action.member
        reference = str(self._path(member).absolute()) if member.directory else member.name
        with report.make_context("report", [*arguments, reference], click.get_current_context()) as context:
            report.invoke(context)
        if action.output:
            say(f"Wrote {action.output}")

    def _path(self, member: actions.Member) -> Path:
        """The member's file. An existing file matches whatever the case of its name."""
        if member.directory is None:
            return self.library.collection_path(member.name)
        path = member.directory / (member.name + COLLECTION_SUFFIX)
        alike = (file for file in member.directory.glob("*" + COLLECTION_SUFFIX) if matches(path.name, file.name))
        return min(alike, default=path)


def _is_collection(path: Path) -> bool:
    """The executables that the other tool called pex makes have the same ending."""
    from pex.records.diagnosis import ENOUGH, resembles_collection

    if not path.is_file():
        return False
    with path.open("rb") as file:
        return resembles_collection(file.read(ENOUGH))
