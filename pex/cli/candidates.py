"""Shell completion: the candidates for an argument or option, chosen by its metavar in --help."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from pex.cli.options import current_library
from pex.library import COLLECTION_SUFFIX

Source = Callable[[click.Context], Iterable[str]]

_PLAIN = re.compile(r"[\w@.+-]+")
"""bash puts a candidate on the command line as it is. Its own completion of files quotes them."""


def _definitions(context: click.Context, locations: tuple[str, ...] = ("local", "library", "shipped")) -> list[str]:
    from pex.definition.lookup import definition_files

    return [file.name for file in definition_files(current_library(context)) if file.location in locations]


def _sessions(context: click.Context) -> list[str]:
    return [path.name for path in current_library(context).sessions.glob("[!.]*")]


def _collections(context: click.Context) -> list[str]:
    return [path.stem for path in reversed(current_library(context).stored_collections())]


def _removable(context: click.Context) -> list[str]:
    kind = context.params.get("kind")
    return _collections(context) if kind == "collection" else _definitions(context, ("library",))


def _nothing(_context: click.Context) -> list[str]:
    return []


_SOURCES: dict[str, tuple[Source, str | None]] = {
    **dict.fromkeys(("DEFINITION", "show NAME", "define NAME", "check FILE"), (_definitions, ".toml")),
    **dict.fromkeys(("COLLECTION", "compare BASE", "compare NEW"), (_collections, COLLECTION_SUFFIX)),
    **dict.fromkeys(("start SESSION", "run SESSION"), (_nothing, None)),
    **dict.fromkeys(("FILE", "PROGRAM", "COMMAND"), (_nothing, "")),
    "SESSION": (_sessions, None),
    "remove NAME": (_removable, None),
}
"""For each metavar, where its candidates come from, and the suffix of the files that are offered too."""


def add_candidates(command: click.Command) -> None:
    for parameter in command.params:
        found = re.search("[A-Z]+", parameter.metavar or parameter.human_readable_name)
        word = found[0] if found else ""
        if source := _SOURCES.get(f"{command.name} {word}") or _SOURCES.get(word):
            vars(parameter)["shell_complete"] = partial(_candidates, *source)
        elif word == "DIR":
            vars(parameter)["shell_complete"] = lambda _context, typed: [CompletionItem(typed, type="dir")]


def _candidates(source: Source, suffix: str | None, context: click.Context, typed: str) -> list[CompletionItem]:
    """A shell offers either our candidates or its own file names, so files are left to it when no candidate fits."""
    words = []
    with suppress(OSError):
        words += [name for name in source(context) if name.upper().startswith(typed.upper())]
        words += [path.name for path in Path().glob(f"*{suffix}") if path.name.startswith(typed)] if suffix else []
    items = [CompletionItem(word) for word in dict.fromkeys(words) if _PLAIN.fullmatch(word)]
    return items if items or suffix is None else [CompletionItem(typed, type="file")]
