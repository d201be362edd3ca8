"""Patching x86-64 code. `pex.symbols.patching` makes its plans with the names listed here."""

from pex.arch.x86_64.patching.exec_probes import exec_probes
from pex.arch.x86_64.patching.jumps import JUMP, TRAP, branches_to, jump_through, redirected
from pex.arch.x86_64.patching.probes import ProbePlanner
from pex.arch.x86_64.patching.prologue import move_prologue
from pex.arch.x86_64.patching.syscall_points import syscall_points

__all__ = [
    "JUMP",
    "TRAP",
    "ProbePlanner",
    "branches_to",
    "exec_probes",
    "jump_through",
    "move_prologue",
    "redirected",
    "syscall_points",
]
