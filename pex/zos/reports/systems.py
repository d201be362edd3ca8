"""One dump may have the records of several systems, each of which is a host."""

from dataclasses import replace

from pex.model.collection import Collection


def with_systems_as_hosts(collection: Collection) -> Collection:
    """An imported collection gets an origin for each system, as if each one's records had been imported alone."""
    old = collection.origins_or_self
    if not collection.imported or all(job.system == old[job.origin].machine.host for job in collection.jobs):
        return collection
    numbers = {pair: n for n, pair in enumerate(sorted({(job.origin, job.system) for job in collection.jobs}))}
    return replace(
        collection,
        origins=[replace(old[origin], machine=replace(old[origin].machine, host=system)) for origin, system in numbers],
        jobs=[replace(job, origin=numbers[job.origin, job.system]) for job in collection.jobs],
    )
