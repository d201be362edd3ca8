"""`pex define`, as a user runs it."""

import stat

import pytest


def test_add_then_change(pex):
    pex("define", "pay", "--dtaorg", "hier", "--job", "pay*", "--job", "batch/report", "--builtins")
    pex("define", "PAY", "--MRGJOB", "no", "--tasks", "worker*", "--unset", "dtaorg")
    keys = pex.shown("Pay")
    assert (keys["dfn"], keys["job"], keys["task"]) == ("PAY", ["pay*", "batch/report"], ["worker*"])
    assert (keys["dtaorg"], keys["mrgjob"], keys["builtins"]) == ("*FLAT", "*NO", True)
    assert stat.S_IMODE(pex.library.stat().st_mode) == 0o700
    assert "Nothing to change" in pex("define", "pay", "--mrgjob", "no").stderr


def test_a_change_keeps_comments_layout_and_permissions(pex):
    path = pex.cwd / "definitions" / "night.toml"
    path.parent.mkdir()
    path.write_text('# Mine\nDTAORG = "flat"  # why\n\n[[pgm]]\n# The hot one\nprogram = "app"')
    path.chmod(0o600)
    pex("define", "NIGHT", "--dtaorg", "hier", "--maxstg", "500")
    assert (
        path.read_text() == '# Mine\nDTAORG = "*HIER"  # why\nmaxstg = 500\n\n[[pgm]]\n# The hot one\nprogram = "app"\n'
    )
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert not pex.library.exists()


def test_tables_give_way_to_a_list(pex):
    (pex.cwd / "a.toml").write_text('text = "x"\n[[pgm]]\nprogram = "old"\n[[pgm]]\nprogram = "older"\n')
    pex("define", "a.toml", "--pgm", "new", "--pgm", '{ program = "b", pane = 8 }', "--type", "profile")
    assert pex.shown("a.toml")["pgm"] == ["new", {"program": "b", "pane": 8}]


def test_a_shipped_definition_is_copied_and_comes_back_on_removal(pex):
    pex("define", "calltree", "--mrgjob", "no")
    assert "# *HIER keeps" in (pex.library / "definitions" / "CALLTREE.toml").read_text()
    assert (pex.shown("CALLTREE")["dtaorg"], pex.shown("CALLTREE")["mrgjob"]) == ("*HIER", "*NO")
    assert "now means the shipped" in pex("remove", "definition", "calltree").stderr
    assert pex.shown("CALLTREE")["mrgjob"] == "*YES"


def test_replace_keeps_nothing(pex):
    pex("define", "pay", "--dtaorg", "hier")
    pex("define", "pay", "--text", "Fresh", "--replace")
    assert (pex.shown("pay")["dtaorg"], pex.shown("pay")["text"]) == ("*FLAT", "Fresh")


def test_output_overwrites_only_with_replace(pex):
    pex("define", "calltree", "--maxstg", "500", "--output", "mine.toml")
    assert "--replace" in pex("define", "calltree", "--output", "mine.toml", status=2).stderr
    assert (pex.shown("mine.toml")["dfn"], pex.shown("mine.toml")["maxstg"]) == ("CALLTREE", 500)
    pex("define", "calltree", "--output", "mine.toml", "--replace")
    assert (pex.shown("mine.toml")["dtaorg"], pex.shown("mine.toml")["maxstg"]) == ("*HIER", 100000)
    assert not pex.library.exists()


def test_a_new_type_drops_the_old_ones_keys_and_says_so(pex):
    pex("define", "pay", "--dtaorg", "hier", "--job", "pay*")
    assert "Dropped dtaorg" in pex("define", "pay", "--type", "trace", "--sltevt", "no").stderr
    assert "Dropped sltevt" in pex("define", "pay", "--dskevt", "read,write").stderr
    keys = pex.shown("pay")
    assert (keys["job"], keys["dskevt"], keys["sltevt"]) == (["pay*"], ["*READ", "*WRITE"], "*YES")


def test_a_broken_file_can_be_mended(pex):
    (pex.cwd / "a.toml").write_text('dtorg = "hier"\nmaxstg = 1\n')
    assert "a.toml:1: dtorg" in pex("define", "a.toml", "--maxstg", "64", status=2).stderr
    pex("define", "a.toml", "--unset", "dtorg", "--unset", "maxstg")
    assert pex.shown("a.toml")["maxstg"] == 100000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pay", "--dtaorg", "heir"], "Did you mean *HIER?"),
        (["pay", "--interval", "2"], "no use"),
        (["pay", "--dtaorg", "hier", "--dtaorg", "flat"], "takes one value"),
        (["pay", "--unset", "dtorg"], "Did you mean dtaorg?"),
        (["pay", "--job", "a", "--unset", "job"], "both set and unset"),
        (["pay", "--text", "caf\udce9"], "text"),
        (["pay", "--pgm", "{ program"], "not valid TOML"),
        (["my pay"], "not a valid name"),
    ],
)
def test_a_refusal_saves_nothing(pex, arguments, message):
    assert message in pex.refusal_in_process("define", *arguments)
    assert not pex.library.exists()
