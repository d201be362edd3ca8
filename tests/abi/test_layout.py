"""What C and Python each declare for themselves has to agree."""

import ctypes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pex.abi import pool as pool_layout
from pex.abi import session
from pex.abi import store as store_layout
from pex.model.event_kinds import EventKind
from pex.model.patterns import matches
from pex.model.symbol import SymbolKind
from tests.layouts import AGENT, assert_same_layout


def test_the_data_area():
    elsewhere = {f"{kind}_PROCEDURE": SymbolKind[kind] for kind in ("PYTHON", "BUILTIN", "NATIVE")}
    assert_same_layout(layout, AGENT / "session.h", elsewhere=elsewhere)


def test_the_samplers_store():
    assert_same_layout(store_layout, AGENT.with_name("sampler") / "store_layout.h")


def test_the_pool_of_events():
    elsewhere = {f"EVENT_{kind.name}": kind for kind in EventKind}
    assert_same_layout(pool_layout, AGENT / "trace" / "pool_layout.h", elsewhere=elsewhere)


@pytest.mark.parametrize("alphabet", ["ab*?", "aAzZ@[]!-\\.\néÉЖ😀*?"], ids=["dense", "odd"])
def test_patterns_match_alike(compile_c, alphabet):
    library = compile_c("glob.so", "-shared", "-fPIC", f"-I{AGENT}", AGENT / "core" / "glob.c")
    glob_matches = ctypes.CDLL(library).glob_matches
    glob_matches.argtypes, glob_matches.restype = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t], ctypes.c_bool

    @settings(max_examples=500)
    @given(st.text(alphabet, max_size=7), st.data())
    def check(name, data):
        """Each character gives way to a near miss or a near hit: a pattern drawn blindly would seldom match."""
        choices = [st.sampled_from([letter, letter.swapcase(), "?", "*", "*" + letter, ""]) for letter in name]
        pattern = "".join(data.draw(st.tuples(*choices, st.text(alphabet, max_size=1))))
        assert glob_matches(pattern.encode(), name.encode(), len(name.encode())) == matches(pattern, name)

    check()
