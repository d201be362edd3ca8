"""The probe of native hooks. It needs no compiler: it hooks a program of the system's."""

import os
import shutil
from collections.abc import Iterator

from pex.doctor.finding import Finding
from pex.doctor.trial import trial
from pex.library import Library
from pex.model.errors import PexError
from pex.model.symbol import SymbolKind
from pex.session.session import Request


def hooking(_library: Library) -> Iterator[Finding]:
    # With one operand that is not empty, `test` calls functions of its own, prints nothing and succeeds.
    if not (program := shutil.which("test", path=os.defpath)):
        raise PexError(f"There is no `test` in {os.defpath} to try them on. Try `pex run CALLTREE -- ./PROGRAM`.")
    with trial(Request([program, "probe"])) as running:
        status = running.run()
        collection = running.finish()
    if status:
        raise PexError(f"{program} ended with status {status} under the hooks. A seccomp filter may be the cause.")
    table = collection.procedures
    rows = zip(table.location, table["calls"], strict=True)
    if not any(calls and collection.symbols[symbol].kind is SymbolKind.NATIVE for symbol, calls in rows):
        reason = " ".join(collection.warnings) or "It may be statically linked, or a shell's other name."
        raise PexError(f"No call of {program} was counted. {reason}")
    patched = sum(each.patchable for each in collection.objects)
    yield Finding("yes", f"Patched {patched:,} functions of {program} and counted calls: pex run CALLTREE -- ./PROGRAM")
