"""Symbols become the names that their programmers wrote."""

import pytest

from pex.symbols.demangle import demangled, original


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("main", "main"),
        ("parse.cold", "parse"),
        ("parse.constprop.0.isra.0", "parse"),
        ("parse.part.12.cold", "parse"),
        ("parse.llvm.8812734", "parse"),
        ("_ZN3pay3TaxC2Ev.cold.1", "pay::Tax::Tax()"),
        ("_ZNK3pay3Tax4rateEd", "pay::Tax::rate(double) const"),
        ("_ZN3pay4rate17h0123456789abcdefE", "pay::rate"),
        ("_RNvCs1234_3pay4rate", "pay::rate"),
        ("_RNvCs1234_3pay4rate.warm", "pay::rate.warm"),
        ("_ZN3pay4rate28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "pay::rate::{{closure}}"),
        ("_ZN34_$LT$$RF$T$u20$as$u20$pay..Tax$GT$4rate17h0123456789abcdefE", "<&T as pay::Tax>::rate"),
        ("_ZN5a$u0$17h0123456789abcdefE", "_ZN5a$u0$17h0123456789abcdefE"),
        ("_ZN5a$XY$17h0123456789abcdefE", "_ZN5a$XY$17h0123456789abcdefE"),
        ("__grid_MOD_relax", "grid::relax"),
        ("_Znot_mangled", "_Znot_mangled"),
        ("_Rnot_mangled", "_Rnot_mangled"),
        ("_Z\udcff", "_Z\udcff"),
    ],
)
def test_name(symbol, name):
    assert demangled(original(symbol)) == name


def test_a_long_number_before_an_unknown_suffix_is_read_once():
    """Each digit could double the time that a pattern takes to fail."""
    assert original(f"f.llvm.{'7' * 60}.warm") == f"f.llvm.{'7' * 60}.warm"
    assert original(f"f.llvm.{'7' * 60}.cold.2") == "f"
