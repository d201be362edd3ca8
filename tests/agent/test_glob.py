"""The agent matches name patterns as Python does."""

import ctypes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pex.abi.libraries import PACKAGE
from pex.model.patterns import matches


@pytest.mark.parametrize("alphabet", ["ab*?", "aAzZ@[]!-\\.\néÉЖ😀*?"], ids=["dense", "odd"])
def test_patterns_match_alike(compile_c, alphabet):
    library = compile_c("glob.so", "-shared", "-fPIC", f"-I{PACKAGE}", PACKAGE / "agent/core/glob.c")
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
