"""Creating a session's site for a user, with each collector's files in it."""

from pex.abi.session import Control
from pex.collectors.table import collectors_of
from pex.session.selection_rules import encode_rules
from pex.session.session import Session
from pex.session.site import Site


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

    request = session.plan.request
    rules = encode_rules(session.definition, command=request.command, uncounted_file=request.uncounted_file)
    site.create(session.definition.name, rules, session.read_timeline(), prepare)
