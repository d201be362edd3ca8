"""The collector of call statistics, which the agent keeps in each job's data area."""

from collections import Counter
from typing import TYPE_CHECKING

from pex.abi.session import Control, SessionOption
from pex.collectors.interface import Collector
from pex.collectors.storage import areas_bytes
from pex.definition.model import KEYS, Definition
from pex.model.errors import PexError
from pex.session.session import Request, Session
from pex.session.shared_memory import affordable_bytes
from pex.session.since import Since
from pex.session.site import Site

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder


class CallCollector(Collector):
    """Every session has this collector, as the agent is configured here even where it is to set no hooks."""

    reading_modules = ("pex.collectors.calls.reader",)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.patches_jobs = session.definition.enters_jobs

    @staticmethod
    def check(definition: Definition, request: Request) -> None:
        if definition.type != "*TRACE" and not (request.command or request.processes or definition.jobs):
            needing_agent = ("pgm", "trigger", "builtins", "requests", "sql", "heap")
            if keys := [key for key in needing_agent if getattr(definition, KEYS[key].field)]:
                raise PexError(
                    f"{definition.name} sets `{keys[0]}`, but with no job named all jobs are measured from outside, "
                    "where no procedures are seen. Add --pid, a `job` or a command."
                )

    def prepare_site(self, site: Site, control: Control) -> None:
        definition = self.session.definition
        control.options |= SessionOption.KEEP_PATHS if definition.keeps_paths else 0
        control.options |= SessionOption.COUNT_BUILTINS if definition.builtins else 0
        control.options |= SessionOption.WEB_REQUESTS if definition.web_requests else 0
        control.options |= SessionOption.TIME_SQL if definition.sql else 0
        control.options |= 0 if definition.uses_hooks else SessionOption.WITHOUT_HOOKS
        control.storage_limit = min(areas_bytes(definition), affordable_bytes(self.session.memory))

    def retire(self, builder: "CollectionBuilder", areas_in_use: set[str]) -> Counter[int]:
        from pex.collectors.calls.reader import retire_areas

        return retire_areas(builder, areas_in_use)

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        from pex.collectors.calls.reader import read_calls

        read_calls(builder, since)
