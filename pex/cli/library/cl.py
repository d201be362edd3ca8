"""`pex cl`: runs IBM i's PEX commands."""

import os
import re

import click
import psutil

from pex.cli.library.cl_actions import ActionRunner
from pex.cli.options import current_library, library_option, replace_option, say
from pex.definition.cl.commands import COMMANDS, command_name
from pex.definition.cl.program import read_program
from pex.definition.cl.source import MAX_CHARACTERS
from pex.model.errors import PexError


@click.command("cl")
@click.argument("words", metavar="FILE|TEXT", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Only look for mistakes, and run nothing.")
@replace_option
@library_option
def command(words: tuple[str, ...], check: bool, replace: bool) -> None:
    """Run IBM i's PEX commands: one that you give as text, or a whole source member. FILE may be - for standard input.

    It knows ADDPEXDFN, CHGPEXDFN, RMVPEXDFN, ADDPEXFTR, RMVPEXFTR, STRPEX, ENDPEX, PRTPEXRPT and DLTPEXDTA, and PGM,
    ENDPGM, MONMSG, GOTO, RETURN and DLYJOB. They work on the same definitions, sessions and collections as the other
    commands. Nothing runs unless the whole text is free of mistakes.

    \b
    Example:
      pex cl "ADDPEXDFN DFN(PAY) TYPE(*STATS) DTAORG(*HIER) JOB(PAYROLL*)"
      pex cl "STRPEX SSNID(NIGHT) DFN(PAY)"
      pex cl "ENDPEX SSNID(NIGHT)"
      pex cl "PRTPEXRPT MBR(NIGHT) TYPE(*STATS)"
      pex cl nightly.clp
    """
    text, file = _source(" ".join(words))
    program = read_program(text, file=file, own_job=_own_job())
    for note in program.notes:
        say(note)
    if check:
        say(f"{file or 'The text'} has no mistakes. Nothing was run.")
    else:
        program.run(ActionRunner(current_library(), replace).perform, say)


def _source(given: str) -> tuple[str, str | None]:
    """The CL source, and the name of its file if it has one."""
    if given != "-" and not os.path.exists(given):
        if re.fullmatch(r"[^\s()]*[./][^\s()]*|[^()]*\.\w+", given) and command_name(given.split()[0]) not in COMMANDS:
            raise PexError(f"There is no file {given}. Give a source member's path, or a command in quotes.")
        return given, None
    name = "standard input" if given == "-" else given
    try:
        with click.open_file(given, encoding="utf-8-sig") as file:
            return file.read(MAX_CHARACTERS + 1), name
    except UnicodeDecodeError:
        raise PexError(
            f"{name} is not UTF-8 text. Save it as UTF-8, or copy the member with CPYTOSTMF and STMFCCSID(1208)."
        ) from None


def _own_job() -> str:
    """The calling job. Its name is included, so that a definition never selects a program that reuses the pid."""
    parent = psutil.Process().parent()
    name = re.sub(r"[^\w.-]", "?", parent.name()) if parent else "*ALL"
    return f"{os.getppid()}/*ALL/{name}"
