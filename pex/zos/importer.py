"""Makes a collection of a dump's accounting records."""

from collections.abc import Sequence

from pex.model.collection import Collection, Machine
from pex.model.errors import PexError
from pex.model.symbol import SymbolKind
from pex.model.version import VERSION
from pex.model.words import first_few
from pex.records import invariants
from pex.records.envelope import RECORD_TYPE
from pex.records.errors import Invalid
from pex.records.schema.kinds import LARGEST
from pex.records.smf import clock
from pex.zos import sections
from pex.zos.builder import HUNDREDTH_NS, ImportBuilder
from pex.zos.dump import Dump, type_and_subtype
from pex.zos.queues import Queues
from pex.zos.steps import Steps
from pex.zos.transfer import TRANSFER_AGAIN

_READERS: dict[int, type[Steps | Queues]] = {30: Steps, 116: Queues}
_NEEDED = {
    30: "type 30 with subtype 4, or 2 and 3",
    116: "type 116 with queue sections, which MQ writes after START TRACE(ACCTG) CLASS(3)",
}
_SYSTEM_ADDRESS_SPACE = (30, 6)
_MOST_NAMED = 12
_OVERLAP = (
    "The time in MQ calls may also be part of their jobs' time, so totals can count it twice. "
    "Import with --type 30 or --type 116 to keep the two apart."
)


def import_dump(dump: Dump, name: str, types: Sequence[int] = ()) -> Collection:
    """Imports the given record types, or with none given, all that have a reader."""
    readers = {number: reader() for number, reader in _READERS.items() if not types or number in types}
    present, ignored, invalid, first_error, latest = set[int](), 0, 0, "", 0
    for position, record in enumerate(dump, 1):
        number, subtype = type_and_subtype(record)
        present.add(number)
        if (reader := readers.get(number)) is None:
            continue
        ignored += (number, subtype) == _SYSTEM_ADDRESS_SPACE
        if subtype not in reader.SUBTYPES:
            continue
        try:
            header = sections.header_of(record)
            if (time := clock.local_time(header["date"], header["time"])) is None:
                raise Invalid("its date or time is not valid")
            reader.add(record, header, time)
            latest = max(latest, time)
        except Invalid as error:
            invalid += 1
            first_error = first_error or f"In record {position:,}, {error}."

    losses = list(dump.warnings)
    if invalid:
        losses.append(f"Records that could not be read, and were left out: {invalid:,}. {first_error}")
    warnings, builder = list(losses), ImportBuilder()
    try:
        for reader in readers.values():
            warnings += reader.build(builder)
        if not builder.jobs:
            raise PexError(" ".join([_nothing_found(dump.name, present, list(readers)), *warnings]))
        collection = _collection(name, builder, latest)
        invariants.check(collection)
    except (Invalid, OverflowError):
        raise PexError(f"{dump.name} has figures too large to be true, so it is damaged. {TRANSFER_AGAIN}") from None
    if ignored:
        warnings.append(f"Records of system address spaces (type 30, subtype 6) that were left out: {ignored:,}.")
    if {SymbolKind.SYSTEM, SymbolKind.CONNECTION} <= {symbol.kind for symbol in collection.symbols}:
        warnings.append(_OVERLAP)
    collection.warnings, collection.intact = warnings, not losses
    return collection


def _collection(name: str, builder: ImportBuilder, latest: int) -> Collection:
    earliest = min(builder.starts)
    for job, start in zip(builder.jobs, builder.starts, strict=True):
        job.joined_ns = (start - earliest) * HUNDREDTH_NS
    if (latest - earliest) * HUNDREDTH_NS > LARGEST:
        raise Invalid("its records lie centuries apart")
    return Collection(
        name=name,
        type="*STATS",
        definition="SMF",
        definition_text="",
        command="",
        machine=Machine("+".join(sorted({job.system for job in builder.jobs})), "z/OS", "", "", 0, 0),
        pex_version=VERSION,
        started=clock.as_datetime(earliest),
        elapsed_ns=(latest - earliest) * HUNDREDTH_NS,
        hierarchical=True,
        jobs=builder.jobs,
        threads=builder.threads,
        symbols=list(builder.symbols),
        tree=builder.tree(),
    )


def _nothing_found(name: str, present: set[int], wanted: list[int]) -> str:
    if present == {RECORD_TYPE}:
        return f"{name} is a collection already. `pex report` reads it as it is."
    types = first_few([str(number) for number in sorted(present)], _MOST_NAMED)
    return (
        f"{name} has nothing to import. That takes {', or '.join(_NEEDED[number] for number in wanted)}. "
        f"Its types are {types or 'unknown'}: `pex records` counts them."
    )
