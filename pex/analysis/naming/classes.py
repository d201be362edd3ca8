"""The class that a procedure belongs to, as far as its name tells."""

from pex.analysis.naming.native_names import scope_of
from pex.model.symbol import Symbol, SymbolKind

NO_CLASS = "(no class)"


def class_of(kind: SymbolKind, procedure: str) -> str | None:
    """A function that is defined within a method belongs to that method's class."""
    if kind is SymbolKind.NATIVE:
        return scope_of(procedure) or None
    scopes = procedure.split(".")[:-1]
    while scopes[-1:] == ["<locals>"] or (scopes and scopes[-1].startswith("<")):
        del scopes[-2 if scopes[-1] == "<locals>" else -1 :]
    return ".".join(scopes) or None


def class_and_module(symbol: Symbol) -> tuple[str, str | None]:
    """A native class has no one module: its methods may lie in a header and in several source files."""
    name = class_of(symbol.kind, symbol.procedure)
    return name or NO_CLASS, None if name and symbol.kind is SymbolKind.NATIVE else symbol.module
