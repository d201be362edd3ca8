"""The interface behind which each kind of data is collected. `table.py` names its implementations."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pex.abi.session import Control, SessionState
from pex.definition.model import Definition
from pex.process.observation import Observation
from pex.session.session import Request, Session
from pex.session.since import Since
from pex.session.site import Site

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder


class Collector:
    """One kind of data in one session. An operation does nothing unless a subclass has a use for it.

    Any command can make a collector, at no cost. Only the runner's goes from `start` to `stop`, and the
    other operations work without it. A launch waits for a collector's module, so `read` imports what needs numpy.
    """

    notice = ""
    """What the user should know from the start. `start` sets it."""
    allows_agent = True
    """Whether the command may be launched with the agent preloaded. `start` sets it."""
    patches_jobs = False
    """Whether jobs that outlive the session may have hooks to be taken out."""
    keeps_all_areas = False
    """Whether the collector's data points into the jobs' data areas for good, so that none can be retired."""
    reading_modules: tuple[str, ...] = ()
    """The modules that `read` imports, which the runner may import ahead of time."""

    def __init__(self, session: Session) -> None:
        self.session = session

    @staticmethod
    def wanted(definition: Definition) -> bool:
        return True

    @staticmethod
    def check(definition: Definition, request: Request) -> None:
        """Raises PexError if such a session cannot be served. Nothing has been created yet."""

    def prepare(self) -> None:
        """Creates the collector's files in the memory of a new session."""

    def prepare_site(self, site: Site, control: Control) -> None:
        """Creates the collector's files in a new site, and sets what the agent must know in its control block."""

    def start(self) -> None:
        """Starts the collector's threads. The runner calls this under the lock, before the session has jobs."""

    def before_launch(self) -> None:
        """The calling thread is about to spawn the command, which inherits that thread's perf events."""

    def after_launch(self, pid: int, born: int) -> None:
        """The command has just been spawned, and the process monitor has not looked at it yet."""

    def follow(self, jobs: Sequence[Observation]) -> None:
        """Takes all the running jobs, after each look at them."""

    def check_resume(self) -> None:
        """Raises PexError if the collector can collect no more."""

    def change_state(self, state: SessionState) -> None:
        """Tells the collector's threads, in whatever process they are, of the new state, without waiting."""

    def await_jobs(self) -> None:
        """Waits until the jobs that `follow` was given are being measured."""

    def await_state(self) -> None:
        """Returns once the collector's threads have stored all that came before the change of state."""

    def stop(self) -> None:
        """Ends what `start` began. Build the collection first: the threads may hold the files that the jobs ran."""

    def areas_in_use(self) -> set[str]:
        """The names of the data areas that the collector's data now points into, which must not be retired."""
        return set()

    def retire(self, builder: "CollectionBuilder", areas_in_use: set[str]) -> Counter[int]:
        """Merges and deletes the files of ended jobs, under the lock. Returns by site all the bytes retired so far."""
        return Counter()

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        """Reads the data so far, under the lock. `since` has what the previous read saved as settled.

        The collector adds to `builder.processes` the jobs that only it has seen, and to `builder.steps` the work that
        needs the collection's jobs.
        """
        raise NotImplementedError
