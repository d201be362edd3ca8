"""The `pex` command: finds the subcommand, and turns errors into one message and status 2."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module

import click

from pex.cli.options import COMPLETION_VARIABLE, abandon, library_option, say, with_example
from pex.cli.progress import show_progress
from pex.cli.startup import lighten_imports, skip_teardown
from pex.model.errors import PexError
from pex.model.version import VERSION
from pex.process import child_signal, launcher

_PACKAGES = {
    "pex.cli.sessions": {
        "run": "Run a command and collect from it and all its descendants.",
        "start": "Start a session, and return once collection is on.",
        "suspend": "Switch collection off until `pex resume`.",
        "resume": "Switch a suspended session's collection on again.",
        "snapshot": "Save the data so far as a collection.",
        "stop": "End a session and save its collection.",
    },
    "pex.cli.reports": {
        "report": "Print a collection as a table or as data.",
        "compare": "Rank the changes between two runs, or fail on a regression.",
        "export": "Write a collection in another tool's format.",
        "query": "Run read-only SQL over a collection.",
        "merge": "Add collections up, keeping the host of each.",
        "view": "Write a collection as one HTML file, and open it.",
        "index": "Make a map from addresses to source statements.",
    },
    "pex.cli.smf": {
        "import": "Make a collection of an SMF dump from z/OS.",
        "records": "Count the records of an SMF file by type.",
    },
    "pex.cli.library": {
        "define": "Add or change a definition.",
        "check": "Validate definitions.",
        "show": "Print a definition with its defaults.",
        "list": "List definitions, sessions and collections.",
        "remove": "Remove a definition or a collection from the library.",
        "cl": "Run IBM i's PEX commands.",
        "schema": "Print a JSON Schema of definitions, for editors.",
    },
    "pex.cli": {
        "completion": "Print a shell's completion script.",
        "doctor": "Say what works on this machine, and how to get the rest.",
    },
}
"""Each package's commands with their summaries, so that `pex --help` imports none of them."""
COMMANDS = {name: f"{package}.{name}" for package, names in _PACKAGES.items() for name in names}
"""The module whose `command` implements each. For a quick start, a module is imported only when it is used."""
_SUMMARIES = {name: summary for names in _PACKAGES.values() for name, summary in names.items()}


@contextmanager
def _exit_if_interrupted() -> Iterator[None]:
    """For a closed pipe or Ctrl-C click would end with status 1, which here means that a gate failed."""
    try:
        yield
    except BrokenPipeError:
        abandon(sys.stdout)
        sys.exit(0)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_if_interrupted():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _exit_if_interrupted():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_SUMMARIES.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            command: click.Command = import_module(COMMANDS[cmd_name]).command
            command.short_help = _SUMMARIES[cmd_name]
            if ctx.resilient_parsing:
                import_module("pex.cli.candidates").add_candidates(command)
            return command
        if not ctx.resilient_parsing and (nearest := get_close_matches(cmd_name.lower(), COMMANDS, n=1)):
            ctx.fail(f"No such command {cmd_name!r}. Did you mean {nearest[0]!r}?")
        return None


@with_example("app")
@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, message="pex %(version)s")
@library_option
def pex() -> None:
    """A performance explorer: calls, CPU, wait and I/O for each function of an unchanged program.

    \b
    Example:
      pex run CALLTREE -- {example}
      pex report --tree
    """


def main() -> None:
    lighten_imports()
    show_progress()
    child_signal.stop_ignoring()
    try:
        pex(prog_name=launcher.take_name(), complete_var=COMPLETION_VARIABLE)
    except SystemExit as end:
        if isinstance(end.code, int):
            skip_teardown(end.code)
        raise
    except PexError as error:
        say(str(error))
    except OSError as error:
        say(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except ImportError as error:
        say(f"A library cannot be loaded ({error}). Raise `ulimit -v`, or install pex again.")
    except MemoryError:
        say("Memory ran out. Free some, or raise `ulimit -v`.")
    sys.exit(2)
