"""What the formats of flame graphs share: one metric on paths of named frames."""

from dataclasses import dataclass, replace

from pex.analysis.listing.owners import Owners
from pex.analysis.paths.gather import Frame, Paths, gather
from pex.analysis.paths.measures import Measure, choose
from pex.analysis.paths.shaping import merged, shallow
from pex.analysis.platform import platform_of
from pex.analysis.query.query import Query
from pex.model.errors import PexError
from pex.render.exports.names import owner_labels
from pex.render.exports.request import Request


@dataclass(frozen=True)
class Flame:
    measure: Measure
    paths: Paths
    owners: list[list[str]]
    """The labels for each number in `paths[OWNER]`. They are empty if all jobs are added up."""

    @classmethod
    def of(cls, request: Request, *, any_depth: bool) -> "Flame":
        collection, query = request.collection, Query(by=request.by)
        platform_of(collection).resolve(collection, replace(query, type="stats"))
        measure, owners = choose(collection, request.metric), Owners.of(collection, query)
        has_lines = measure.source == "samples" or (measure.source == "heap" and collection.heap)
        if query.level == "statement" and not has_lines:
            raise PexError(
                f"--by statement needs samples or the heap's totals, and {measure.name} was counted by procedure. "
                'Leave it out, or export the samples of a definition with type = "*PROFILE".'
            )
        paths = gather(collection, [measure])
        paths = paths if any_depth else shallow(paths)
        frames = [Frame(*frame[:3]) if query.level == "statement" else Frame(frame.symbol) for frame in paths.frames]
        paths = merged(paths, owners.of_thread, frames)
        request.notes.extend(owners.warnings({}, measure.source.replace("heap", "allocations").capitalize()))
        if not len(paths):
            request.notes.append(f"The file has no stacks, as {measure.name} is 0 throughout. Try another --metric.")
        return cls(measure, paths, [owner_labels(owner) if owners.apart else [] for owner in owners.entries])
