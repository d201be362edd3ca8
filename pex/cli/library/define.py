"""`pex define`: adds or changes a definition."""

import re
from pathlib import Path

import click

from pex.cli.options import current_library, library_option, output_option, say
from pex.definition.model import KEYS, Key
from pex.definition.spelling import listed
from pex.definition.store import Saved, save_definition
from pex.definition.toml import parse
from pex.model.errors import PexError


def _key_option(key: Key) -> click.Option:
    allowed = "" if key.keyword == "text" else f": {key.allowed}"
    spellings = [f"--{name}" for name in key.keywords]
    help_ = f"{key.description}{allowed}.{key.only_for}"
    if key.annotation is bool or key.keyword in ("requests", "heap"):
        on = key.words[0] if key.words else "true"
        help_ += f" Alone, it means {on}."
        return click.Option(spellings, metavar="[VALUE]", multiple=True, is_flag=False, flag_value=on, help=help_)
    return click.Option(spellings, metavar="VALUE", multiple=True, help=help_)


@click.command(
    "define",
    params=[_key_option(key) for key in KEYS.values() if key.keyword != "dfn"],
    context_settings={"token_normalize_func": str.lower},
)
@click.argument("name")
@click.option("--unset", metavar="KEY", multiple=True, help="Take a key out, so that its default applies.")
@output_option("Save to FILE instead.")
@click.option("--replace", is_flag=True, help="Overwrite the definition, or FILE, and keep none of its keys.")
@library_option
def command(name: str, unset: tuple[str, ...], output: Path | None, replace: bool, **keys: tuple[str, ...]) -> None:
    """Add or change a definition.

    A new NAME is saved in the library. In one that exists, or in a file given by its path, the keys that you give
    change and the rest stays, comments included. A shipped definition is copied to the library first.

    Repeat an option to give a list. The * of a special value is optional.

    \b
    Example:
      pex define PAYROLL --dtaorg hier --job 'payroll*' --job report
      pex define PAYROLL --mrgjob no --unset job
      pex define CALLTREE --builtins true --output mine.toml
    """
    changes = {keyword: _value(KEYS[keyword], values) for keyword, values in keys.items() if values}
    saved = save_definition(name, changes, current_library(), unset=unset, output=output, replace=replace)
    if saved.dropped:
        say(f"Dropped {listed(saved.dropped, 'and')}, which this change left with no use.")
    say(_outcome(saved))


def _value(key: Key, values: tuple[str, ...]) -> object:
    if len(values) > 1 and not key.takes_list:
        raise PexError(f"--{key.keyword} is given {len(values)} times, but takes one value.")
    found: list[object] = []
    for value in values:
        # A table or a list may be written as it is in a file.
        if key.keyword != "text" and re.match(r"""\s*(\{|\[\s*["'{])""", value):
            parsed = parse(f"{key.keyword} = {value}", origin=f"--{key.keyword}")[key.keyword]
            found += parsed if isinstance(parsed, list) else [parsed]
        else:
            found.append(value)
    return found[0] if len(found) == 1 else found


def _outcome(saved: Saved) -> str:
    if not saved.written:
        return f"Nothing to change: {saved.definition.name} stays as it is in {saved.path}"
    if saved.source == saved.path:
        return f"Changed {saved.definition.name} in {saved.path}"
    return f"Saved {saved.definition.name}{f', based on {saved.source},' if saved.source else ''} as {saved.path}"
