"""PGM, ENDPGM, MONMSG and jumps."""

import pytest

from pex.model.errors import PexError
from tests.definition.cl.reading import program, refusal


def done(*lines):
    """`R X` stands for a command that fails if X begins with BAD. The result ends in ! if the program failed."""
    names = []

    def perform(action):
        names.append(action.member.name)
        if action.member.name.startswith("BAD"):
            raise PexError("It is bad.")

    checked = program("\n".join(lines).replace("R ", "RMVPEXDFN "))
    try:
        checked.run(perform, lambda message: names.append("told"))
    except PexError:
        names.append("!")
    return " ".join(names)


def test_a_failure_ends_the_program_unless_it_is_monitored():
    assert done("PGM", "R A", "R BAD", "R B", "ENDPGM") == "A BAD !"
    assert done("R BAD", "MONMSG CPF0000", "R BAD2", "R B") == "BAD told BAD2 !"
    assert done("PGM", "MONMSG (CPF0000 MCH0000)", "R BAD", "R BAD2", "R B") == "BAD told BAD2 told B"
    assert done("R BAD", "MONMSG MCH1211", "R B") == "BAD !"


def test_exec_runs_only_on_failure():
    assert done("R A", "MONMSG CPF0000 EXEC(R B)", "R BAD", "MONMSG CPFAF04 *N (R C)", "R D") == "A BAD told C D"
    assert done("R BAD", "MONMSG CPF0000 EXEC(R BAD2)", "R B") == "BAD told BAD2 !"


def test_jumps():
    watch = "MONMSG CPF0000 EXEC(GOTO CMDLBL(OOPS))"
    assert done("PGM", watch, "R A", "RETURN", "OOPS: R B", "ENDPGM") == "A"
    assert done("PGM", watch, "R BAD", "R A", "OOPS: R B", "R BAD2", "ENDPGM") == "BAD told B BAD2 !"
    assert done("GOTO END", "R A", "END: ENDPGM") == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("RETURN\nPGM", "line 2, column 1: PGM can only be the first"),
        ("ENDPGM\nRETURN", "line 2, column 1: RETURN stands after ENDPGM"),
        ("UP: DLYJOB 1\nGOTO UP", "line 2, column 1: no such label"),
        ("MONMSG CPF0000 EXEC(GOTO NOWHERE)", "line 1, column 21: no such label"),
        ("A: RETURN\nA: RETURN", "line 2, column 1: this label is used twice"),
        ("MONMSG OOPS", "message identifiers"),
        ("MONMSG CPF0000 EXEC(DO)", "no command DO"),
        ("MONMSG CPF0000 EXEC(ENDPGM)", "EXEC cannot run"),
    ],
)
def test_refusals(text, cause):
    assert cause in refusal(text)
