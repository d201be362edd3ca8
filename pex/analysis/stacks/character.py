"""What kind of run a collection of calls holds, where that changes what its first screen should show."""

from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.model.job import Method


def mostly_unhooked(collection: Collection) -> bool:
    """As in a build or a shell script, whose own procedures only wait for the jobs that do the work."""
    cpu = sum(job.usage.get("cpu", 0) for job in collection.jobs)
    hooked = sum(job.usage.get("cpu", 0) for job in collection.jobs if job.method is Method.HOOKS)
    return hooked < cpu - hooked


def mostly_waited(collection: Collection) -> bool:
    totals = grand_totals(collection)
    return totals.get("wait", 0) > totals.get("cpu", 0) > 0


def calls_cobol(collection: Collection) -> bool:
    """A COBOL program is one procedure however long it is, so its calls say little about where its time goes."""
    return any(
        symbol.program.startswith("libcob.") or symbol.module.startswith("libcob.") for symbol in collection.symbols
    )
