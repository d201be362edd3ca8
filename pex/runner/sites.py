"""Creating a session's site for a user, with each collector's files and the session's rules in it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pex.abi.session import Control
from pex.collectors.table import collectors_of
from pex.session.selection_rules import attached_program_rule, encode_rules
from pex.session.session import Session
from pex.session.site import LONGEST_RULES, Site

_ADDED_RULES, _UNLISTED = "added-rules", "unlisted-programs"


def site_for(session: Session, uid: int) -> Site:
    """A user's site, which is created on first need."""
    if not (site := session.site_of(uid)).path.exists():
        with session.locked():
            create_site(session, site)
    return site


def create_site(session: Session, site: Site) -> None:
    def prepare(control: Control) -> None:
        for collector in collectors_of(session):
            collector.prepare_site(site, control)

    site.create(session.definition.name, _rules(session), session.read_timeline(), prepare)


def add_attached_program(session: Session, names: Iterable[str]) -> None:
    """Under the lock. The program is hooked whenever a job of any user runs it again, even if it is the system's."""
    for name in names:
        rule, rules = attached_program_rule(name), _rules(session)
        if b"\0" + rule in b"\0" + rules:
            continue
        if len(rules + rule) > LONGEST_RULES:
            _append(session.memory / _UNLISTED, os.fsencode(name) + b"\0")
            continue
        _append(session.memory / _ADDED_RULES, rule)
        for site in session.sites():
            site.add_rule(len(rules), rule)


def unlisted_programs(session: Session) -> list[str]:
    """The programs that were attached to when the rules were full."""
    with suppress(FileNotFoundError):
        return sorted(set(os.fsdecode((session.memory / _UNLISTED).read_bytes()).split("\0")[:-1]))
    return []


def _append(path: Path, data: bytes) -> None:
    path.touch(0o600)
    with path.open("ab") as file:
        file.write(data)


def _rules(session: Session) -> bytes:
    request = session.plan.request
    pids = [pid for pid, _ in request.processes]
    rules = encode_rules(session.definition, command=request.command, pids=pids, uncounted_file=request.uncounted_file)
    with suppress(FileNotFoundError):
        rules += (session.memory / _ADDED_RULES).read_bytes()
    return rules
