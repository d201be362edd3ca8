"""A bad definition gets a message that names the file, the key, what was given and what is allowed."""

from pathlib import Path

import pytest

from pex.definition.toml import from_toml, read_definition
from pex.model.errors import PexError

PROFILE = 'type = "*PROFILE"\n'
TRACE = 'type = "*TRACE"\n'


def complaint(text):
    with pytest.raises(PexError) as caught:
        from_toml(text, origin="pay.toml", default_name="pay")
    return str(caught.value)


def test_the_whole_message():
    assert complaint('# Payroll\nDtaOrg = "*HEIR"') == (
        'pay.toml:2: DtaOrg: "*HEIR" is not allowed. Use *FLAT or *HIER. Did you mean *HIER?'
    )


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ('dtorg = "*HIER"', ["dtorg", "no such key", "Did you mean dtaorg?"]),
        ('name = "X"', ["Did you mean dfn?"]),
        ("hierarchical = true", ["Did you mean dtaorg?"]),
        ('[definition]\ntype = "*STATS"', ["definition", "no [heading]"]),
        ('type = "*STATS"\nTYPE = "*STATS"', [":2: TYPE", "same key as type"]),
        ('task = "a"\ntasks = "b"', ["same key as task"]),
        ("interval = 2", ["interval", "*STATS definition has no use", "given 2", "*PROFILE or *TRACE"]),
        (PROFILE + 'dtaorg = "*FLAT"', ["dtaorg", "*PROFILE definition has no use"]),
        ('type = "statistics"', ["*STATS, *PROFILE or *TRACE", "Did you mean *STATS?"]),
        ('dfn = "../x"', ['"../x"', "64 letters"]),
        ("dfn = true", ["true is not allowed", "64 letters"]),
        ("dfn = 0x" + "f" * 5000, ["a value of this size", "64 letters"]),
        ('dtaorg = "{message}"', ['dtaorg: "{message}" is not allowed']),
        ("text = 7", ["text: 7", "in quotes"]),
        (f'text = "{"x" * 1001}"', ["xxx...", "1000 characters"]),
        ('builtins = "ture"', ["Did you mean true?"]),
        ("builtins = 2", ["true or false"]),
        ("maxstg = 63", ["63", "from 64 to 16777216"]),
        ("maxstg = 16777217", ["16 GB"]),
        ("maxstg = true", ["true is not allowed"]),
        ("maxstg = 100.5", ["whole number"]),
        ("maxstg = 100.000", ["100.000", "thousands"]),
        ('maxstg = "100 MB"', ["no unit"]),
        (PROFILE + "interval = 0.05", ["interval: 0.05", "0.1 to 200"]),
        (PROFILE + "interval = nan", ["0.1 to 200"]),
        (PROFILE + "interval = inf", ["0.1 to 200"]),
        ("job = []", ["USER/NAME"]),
        ("job = 4711", ['"4711/*ALL/*ALL"']),
        ('job = "*NONE"', ["USER/NAME"]),
        ('job = "a, b"', ["string of its own"]),
        ('job = "./payroll"', ["no directory"]),
        ('job = "/usr/bin/payroll"', ["no directory"]),
        ('job = "payroll/batch/4711"', ["PID is a number"]),
        ('job = "batch/"', ['"batch/"']),
        ('job = ["*ALL", "pay*"]', ["stands alone"]),
        ('task = "a\\u001b[2J"', ['"a\\u001b[2J"', "printable"]),
        ('pgm = "a, b"', ["string of its own"]),
        ('pgm = [{ progam = "a" }]', ["Did you mean program?"]),
        ('pgm = { program = "a", PROGRAM = "b" }', ["program twice"]),
        ('[[pgm]]\nprogram = "a"\ndtaorg = "*HIER"', ["dtaorg", "above the first"]),
        ('pgm = { program = "a", pane = 4 }', ["pane = 4 has no use"]),
        (PROFILE + 'pgm = { program = "a", pane = 0 }', ["1 to 65536"]),
        ('trigger = ["a", "b"]', ["one "]),
        ('trigger = { program = "a", pane = 4 }', ['"pane"', "program, module and procedure."]),
        ("task = [" + '"a",' * 1001 + "]", ["1001 entries", "at most 1000"]),
        (TRACE + 'trctype = "heap, calrtn"', ['trctype: "calrtn" is not', "Did you mean *CALLRTN?"]),
        (TRACE + "trctype = []", ["[] is not allowed", "one or more of"]),
        (TRACE + 'trctype = ["*HEAP", "*CALRTN"]', ['"*CALRTN"', "Did you mean *CALLRTN?"]),
        (TRACE + 'trctype = "*SLTEVT"', ["traces nothing"]),
        (TRACE + 'dskevt = "call"', ["*OPEN, *READ, *WRITE and *SYNC"]),
        (TRACE + 'dskevt = ["*NONE", "read"]', ["stands alone"]),
        (TRACE + 'sltevt = "*NO"\ndskevt = "*ALL"', ["sltevt", "contradicts dskevt"]),
        (TRACE + "interval = 5", ["takes no samples", "*PMCO"]),
        ("type = *STATS", ["pay.toml:1", "type = *STATS", 'type = "*STATS"']),
        ("type = “*STATS”", ["curly quotes"]),
        ('job = ["a",\n', ["end of the file"]),
        ("# Only a comment\n", ["empty"]),
    ],
    ids=lambda value: str(value)[:50],
)
def test_mistakes(text, parts):
    message = complaint(text)
    assert message.startswith("pay.toml")
    assert [part for part in parts if part not in message] == []


def test_all_problems_come_at_once_in_the_order_of_the_file():
    lines = complaint('maxstg = 1\nsvc = true\ndtaorg = "tree"').splitlines()
    assert [line.split(": ")[:2] for line in lines] == [
        ["pay.toml:1", "maxstg"],
        ["pay.toml:2", "svc"],
        ["pay.toml:3", "dtaorg"],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "job = " + "[" * 50_000,
        "job = " + "[" * 390 + "]" * 390,
        "a" + ".a" * 100_000 + " = 1",
        "maxstg = " + "9" * 100_000,
        "maxstg = 0x" + "f" * 100_000,
        "maxstg = 1e999999999",
        "job = [" + '"a",' * 5000 + "]",
        "k" * 100_000 + " = 1",
        "".join(f"k{number} = 1\n" for number in range(10_000)),
    ],
    ids=lambda text: text[:14],
)
def test_monsters_get_a_short_message(text):
    assert len(complaint(text)) < 2500


def test_an_endless_file_is_not_read_to_its_end():
    with pytest.raises(PexError, match="too large"):
        read_definition(Path("/dev/zero"))


def test_a_file_that_is_not_utf8(tmp_path):
    path = tmp_path / "pay.toml"
    path.write_text('type = "*STATS"', encoding="utf-16")
    with pytest.raises(PexError, match="save it as UTF-8"):
        read_definition(path)


@pytest.mark.parametrize("written", ["-1", "0.5", "512.000", '"2 GB"', '"512 kbit"', '"5,12"', "[true]", "inf"])
def test_heap_refuses_what_is_no_size(written):
    assert f"heap: {written} is not allowed. Use false, true, or the mean bytes" in complaint(f"heap = {written}")


def test_heap_in_a_trace_points_to_its_category():
    assert complaint('type = "trace"\nheap = true').endswith("A trace takes in the heap with trctype *HEAP.")
