"""CL as people write and save it, and the place of each mistake."""

import pytest

from pex.definition.cl.program import MAX_COMMANDS
from pex.definition.cl.source import MAX_CHARACTERS
from pex.definition.cl.syntax import MAX_TOKENS
from tests.definition.cl.reading import definition, keys, refusal

PLAIN = "ADDPEXDFN DFN(PAY) TYPE(*PROFILE) JOB((*ALL/*ALL/PAY*)) INTERVAL(0.5) TEXT('It''s /* late */')"


@pytest.mark.parametrize(
    "text",
    [
        "addpexdfn text('It''s /* late */') interval(0,5) job(pay*) type(*profile) dfn(pay)",
        "HERE:QSYS/ADDPEXDFN PAY TYPE(*PROFILE)JOB(*ALL/PAY*)INTERVAL(.5)TEXT('It''s /* late */')",
        "HERE:\nADDPEXDFN PAY/* its name */ TYPE(PROFILE)" + PLAIN.partition("E)")[2],
        PLAIN.replace(" JOB", " +  \r\n\t JOB").replace("''s", "'+\r\n   's").replace(" late", "-\r\n late")
        + "\r\n\x1a",
        PLAIN.replace(") ", ") /* A comment\nof two lines. */\n\n  ").replace("INTERVAL", "INTERVAL\u00a0"),
        PLAIN.replace("((", "(\n("),
        "000100260105/*First*/\n000200\n000300      " + PLAIN.replace("PROF", "PR+\n000400260105   OF"),
        PLAIN + " MAXSTG(*N) PGM(*ALL) TASKS(*NONE)",
    ],
)
def test_spellings_of_one_command(text):
    assert definition(text) == definition(PLAIN)
    assert (keys(text)["text"], keys(text)["job"], keys(text)["interval"]) == ("It's /* late */", ["PAY*"], 0.5)


def test_case_is_folded_outside_quotes_and_only_where_patterns_ignore_it():
    assert keys("addpexdfn a job(café 'Mixed' me/'a b' \"low\")")["job"] == ["CAFé", "Mixed", "ME/a b", "low"]


def test_a_pasted_pgm_parameter_is_not_the_pgm_command():
    assert keys("PGM\nADDPEXDFN A\nPGM((LIB/APP MOD A::B))\nENDPGM")["pgm"] == ["LIB/APP MOD A::B"]


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("ADDPEXDFM A", 1, 1, "Did you mean ADDPEXDFN?"),
        ("ADDPEXDFN A\n  CALL PGM(X)", 2, 3, "no command CALL"),
        ("ADDPEXDFN A\nIF (X) THEN(RETURN)", 2, 1, "no command IF"),
        ("ADDPEXDFN A +\n     DTAORGG(*HIER)", 2, 6, "Did you mean DTAORG?"),
        ("000100260105 ADDPEXDFN A +\n000200260105   DTAORG(*HIRE)", 2, 16, "Did you mean *HIER?"),
        ("ADDPEXDFN A DFN(B)", 1, 13, "given twice"),
        ("ADDPEXDFN A *STATS", 1, 13, "*STATS is out of place"),
        ("ADDPEXDFN A JOB((X)\nSTRPEX A", 1, 16, "never closed"),
        ("ADDPEXDFN A)", 1, 12, "closes nothing"),
        ("ADDPEXDFN A TEXT('It's')", 1, 23, "string is not closed"),
        ("ADDPEXDFN A TEXT(‘a b’)", 1, 18, "curly quote"),
        ("ADDPEXDFN A TEXT(a b)", 1, 13, "apostrophes"),
        ("ADDPEXDFN A TEXT(X'C1')", 1, 18, "EBCDIC"),
        ("ADDPEXDFN A TEXT(UX'D800')", 1, 18, "UTF-16"),
        ("ADDPEXDFN A /* open", 1, 13, "comment is not closed"),
        ("/* open\nRMVPEXDFN A\nADDPEXDFN A /* shut */", 1, 1, "comment is not closed"),
        ("ADDPEXDFN A +\n", 1, 13, "nothing follows"),
        ("ADDPEXDFN A + /* more */\nTYPE(*STATS)", 1, 13, "last character"),
        ("ADDPEXDFN &NAME", 1, 11, "variables"),
        ("ADDPEXDFN '../A'", 1, 11, "not a valid name"),
        ("ADDPEXDFN " + "(" * 10_000, 1, 19, "deep"),
        ("(A)", 1, 1, "command's name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_has_its_line_and_column(text, line, column, cause):
    message = refusal(text)
    assert message.startswith(f"line {line}, column {column}: ") and cause in message


def test_several_mistakes_are_listed_up_to_ten():
    assert [line[:6] for line in refusal("STRPEX\nRETURN\nENDPEX").split("\n")] == ["line 1", "line 3"]
    assert len(refusal("STRPEX\n" * 50).split("\n")) == 11


def test_limits():
    assert "at most 1 MB" in refusal(" " * (MAX_CHARACTERS + 1))
    assert f"more than {MAX_COMMANDS} commands" in refusal("RETURN\n" * (MAX_COMMANDS + 1))
    assert "over 100,000 words" in refusal("ADDPEXDFN A " + "/**/" * MAX_TOKENS)
    assert "no command" in refusal("/* Nothing. */")
