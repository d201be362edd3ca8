"""What frames, jobs and threads are called in other tools."""

from pex.analysis.listing.owners import Owner
from pex.analysis.paths.gather import Frame
from pex.model.symbol import GENERATED, KERNEL, Symbol
from pex.render.text import printable


def frame_label(frame: Frame) -> str:
    """`procedure (module:line)`, with the statement's line if the frame has one, else the procedure's."""
    symbol = frame.symbol
    where, line = symbol.module, frame.line or symbol.line
    if frame.file and frame.file != symbol.file:
        where = frame.file.rpartition("/")[2]
    if not where or where == symbol.procedure or symbol in (KERNEL, GENERATED) or not symbol.kind.is_code:
        return printable(symbol.procedure)
    return printable(f"{symbol.procedure} ({where}:{line})" if line else f"{symbol.procedure} ({where})")


def file_label(symbol: Symbol) -> str:
    """For formats that tell functions apart by their files. What is not code is told apart by its kind."""
    if not symbol.kind.is_code:
        return f"{symbol.kind.name.lower()} {symbol.module if symbol.kind.is_group else ''}".strip()
    return symbol.file or symbol.module


def owner_labels(owner: Owner) -> list[str]:
    """The host, the collection, the job and the thread, as far as they are kept apart."""
    job, thread = owner.job, owner.thread
    labels = [owner.host] if owner.host else []
    if job is None and thread is None and owner.host is not None:
        labels += [f"{owner.origin.name} ({owner.origin.started:%Y-%m-%d %H:%M:%S})"] if owner.origin else []
    elif job is None:
        labels.append("(merged jobs)")
    else:
        number = job.job_id or (job.pid and f"pid {job.pid}")
        labels.append(f"{job.name} ({number})" if number else job.name)
        if thread:
            labels.append(f"{thread.name} (tid {thread.tid})" if thread.tid else thread.name)
    return [printable(label) for label in labels]
