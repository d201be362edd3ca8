"""The table of runtimes for reports, which load no more of a runtime than its `Language`."""

from pex.model.job import Job
from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.language import Language
from pex.runtimes.native.language import NATIVE
from pex.runtimes.python.language import PYTHON

LANGUAGES: tuple[Language, ...] = (PYTHON, NATIVE)
MANAGED_LANGUAGES = tuple(language for language in LANGUAGES if language.engine)
ENGINE_LOCKS = {language.engine_lock for language in LANGUAGES if language.engine_lock}
OWN_LOCKS = {language.own_lock for language in LANGUAGES if language.own_lock}
_BY_KIND: dict[SymbolKind | str | None, Language] = {
    key: language for language in LANGUAGES for kind in language.kinds for key in (kind, kind.name.lower())
}
_NONE = Language()


def example(program: str) -> str:
    """For help: a command that runs a program of this name."""
    return f"{MANAGED_LANGUAGES[0].command} {program}{MANAGED_LANGUAGES[0].suffix}"


def command_for(file: str) -> str:
    """For advice: the command that is likeliest to run this file."""
    fitting = (language for language in MANAGED_LANGUAGES if file.endswith(language.suffix))
    return f"{next(fitting, MANAGED_LANGUAGES[0]).command} {file}"


def language_of(kind: SymbolKind | str | None) -> Language:
    """By the `kind` of a symbol or of a row."""
    return _BY_KIND.get(kind, _NONE)


def language_of_job(job: Job) -> Language:
    return next((language for language in MANAGED_LANGUAGES if job.runtime.startswith(language.engine)), NATIVE)


def is_engine(program: str) -> bool:
    """Whether a file of this name is a part of a managed runtime's engine."""
    return any(language.title.lower() in program for language in MANAGED_LANGUAGES)


def is_importer(symbol: Symbol) -> bool:
    language = language_of(symbol.kind)
    return language.is_importer(symbol.module) and symbol.kind is language.kinds[0]


def is_import_frame(symbol: Symbol) -> bool:
    """Whether it is an importer's or a launcher's, and so stands between a program's modules."""
    return is_importer(symbol) or language_of(symbol.kind).is_launcher(symbol.module)


def abridged(name: str) -> str:
    for language in LANGUAGES:
        name = language.abridged(name)
    return name


def path_lengths(file: str, module: str) -> range:
    """How many of a path's last parts may name the file, most first. It is empty if the module is to stand for it."""
    answers = (language.path_lengths(file, module) for language in LANGUAGES)
    return next((lengths for lengths in answers if lengths is not None), range(1, 0, -1))
