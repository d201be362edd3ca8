"""What frames, jobs and threads are called in other tools."""

from pex.analysis.owners import Owner
from pex.analysis.paths.gather import Frame
from pex.model.job import Method
from pex.model.symbol import GENERATED, KERNEL
from pex.render.text import printable


def frame_label(frame: Frame) -> str:
    """`procedure (module:line)`, with the statement's line if the frame has one, else the procedure's."""
    symbol = frame.symbol
    where, line = symbol.module, frame.line or symbol.line
    if frame.file and frame.file != symbol.file:
        where = frame.file.rpartition("/")[2]
    if not where or where == symbol.procedure or symbol in (KERNEL, GENERATED):
        return printable(symbol.procedure)
    return printable(f"{symbol.procedure} ({where}:{line})" if line else f"{symbol.procedure} ({where})")


def owner_labels(owner: Owner) -> list[str]:
    """The job and the thread, as far as they are known."""
    job, thread = owner.job, owner.thread
    if job is None:
        return ["(merged jobs)"]
    if job.method is Method.SMF:
        return [printable(f"{job.name} ({job.job_id})" if job.job_id else job.name)]
    labels = [f"{job.name} (pid {job.pid})"]
    if thread:
        labels.append(thread.name if thread.tid is None else f"{thread.name} (tid {thread.tid})")
    return [printable(label) for label in labels]
