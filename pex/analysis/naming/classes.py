"""The class that a procedure belongs to, as far as its name tells."""

from pex.model.symbol import Symbol
from pex.runtimes.languages import language_of

NO_CLASS = "(no class)"


def class_and_module(symbol: Symbol) -> tuple[str, str | None]:
    language = language_of(symbol.kind)
    name = language.class_of(symbol.procedure)
    return (name, language.module_of_class(symbol)) if name else (NO_CLASS, symbol.module)
