"""What reports must know of each managed runtime's language. Reports load no runtime, so this table stands apart."""

import re
from typing import NamedTuple

from pex.model.symbol import Symbol, SymbolKind


class Language(NamedTuple):
    title: str
    importers: str
    """A regular expression for the modules that load a program's modules."""
    launchers: tuple[str, ...]
    """The modules that find the main program through the importers, and then run it."""
    module_body: str
    """The name of the procedure that is a module's own code."""


LANGUAGES = {
    SymbolKind.PYTHON: Language(
        "Python", r"importlib\._bootstrap|_frozen_importlib|zipimport$", launchers=("runpy",), module_body="<module>"
    ),
}
MODULE_BODIES = frozenset(language.module_body for language in LANGUAGES.values())


def is_importer(symbol: Symbol) -> bool:
    return symbol.kind in LANGUAGES and bool(re.match(LANGUAGES[symbol.kind].importers, symbol.module))


def is_import_frame(symbol: Symbol) -> bool:
    """Whether it is an importer's or a launcher's, and so stands between a program's modules."""
    return symbol.kind in LANGUAGES and (symbol.module in LANGUAGES[symbol.kind].launchers or is_importer(symbol))
