"""Creating a session's site for a user, with each collector's files and the session's rules in it."""

from collections.abc import Iterable
from contextlib import suppress

from pex.abi.session import Control
from pex.collectors.table import collectors_of
from pex.session.selection_rules import attached_program_rule, encode_rules
from pex.session.session import Session
from pex.session.site import LONGEST_RULES, Site

_ADDED_RULES = "added-rules"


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
    for rule in map(attached_program_rule, names):
        if b"\0" + rule not in b"\0" + (rules := _rules(session)) and len(rules + rule) <= LONGEST_RULES:
            (path := session.memory / _ADDED_RULES).touch(0o600)
            with path.open("ab") as added:
                added.write(rule)
            for site in session.sites():
                site.add_rule(len(rules), rule)


def _rules(session: Session) -> bytes:
    request = session.plan.request
    pids = [pid for pid, _ in request.processes]
    rules = encode_rules(session.definition, command=request.command, pids=pids, uncounted_file=request.uncounted_file)
    with suppress(FileNotFoundError):
        rules += (session.memory / _ADDED_RULES).read_bytes()
    return rules
