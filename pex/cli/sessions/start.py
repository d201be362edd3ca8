"""`pex start`: begin a session in the background."""

import re

import click

from pex.cli.options import current_library, library_option, replace_option, say, with_example
from pex.definition.lookup import find_definition
from pex.model.errors import PexError
from pex.runner import lifecycle
from pex.runner.attach.joining import can_do_without_agent, checked_processes
from pex.runner.background import start_in_background
from pex.runner.launch import find_program
from pex.session.session import Request

_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def _duration(_context: click.Context, _option: click.Parameter, given: str | None) -> float | None:
    if given is None:
        return None
    parts = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]*)", given.strip().lower())
    if not parts or parts[2] not in _SECONDS or not float(parts[1]):
        raise PexError(f"--duration {given} is not a length of time. Give one such as 500ms, 30s, 5m or 2h.")
    return float(parts[1]) * _SECONDS[parts[2]]


@with_example("payroll")
@click.command("start")
@click.argument("session")
@click.argument("definition")
@click.argument("command_line", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--pid",
    "pids",
    metavar="N",
    type=click.IntRange(1, 2**22),
    multiple=True,
    help="Attach to this running process and its descendants.",
)
@click.option("--suspended", is_flag=True, help="Collect nothing until `pex resume`.")
@click.option(
    "--duration", metavar="TIME", callback=_duration, help="Stop and save after this long, such as 30s or 5m."
)
@replace_option
@library_option
def command(
    session: str,
    definition: str,
    command_line: tuple[str, ...],
    pids: tuple[int, ...],
    suspended: bool,
    duration: float | None,
    replace: bool,
) -> None:
    """Start a session, and return once collection is on.

    It takes the command and its descendants; or the running processes given by --pid or by the definition's `job`,
    with their descendants and those that start later; or, with none of these, every process that you may observe,
    from outside.

    \b
    Example:
      pex start NIGHT CALLTREE -- {example}
      pex start LOOK CALLTREE --pid 4711 --duration 30s
      pex stop NIGHT
    """
    library = current_library()
    found = find_definition(definition, library)
    if command_line and pids:
        raise PexError("Give either --pid or a command. To have both, start two sessions.")
    if command_line:
        find_program(command_line[0])
    processes = checked_processes(pids, is_sampled=can_do_without_agent(found))
    request = Request(list(command_line), processes, replace=replace, suspended=suspended, duration_s=duration)
    started = lifecycle.create(library, session, found, request)
    message = start_in_background(started)
    state = "suspended" if suspended else "collecting"
    say(f"{started.name} is {state}. {message} End it with: pex stop {started.name}")
