"""Units, clipping and tree guides."""

import pytest

from pex.render.terminal.guides import tree_guides
from pex.render.text import cells, clip
from pex.render.units import duration, percent, size


@pytest.mark.parametrize(
    ("microseconds", "text"),
    [(0.04, "40 ns"), (0.9996, "1.00 µs"), (999.6, "1.00 ms"), (99_960, "100 ms"), (1.5e6, "1.50 s"), (9e9, "2.50 h")],
)
def test_durations_have_three_digits(microseconds, text):
    assert duration(microseconds) == text


def test_sizes_and_percentages():
    assert [size(n) for n in (999, 1000, 999_600, 12_300_000_000)] == ["999 B", "1.00 kB", "1.00 MB", "12.3 GB"]
    assert [percent(n) for n in (0, 0.01, 12.34)] == ["0.0", "<0.1", "12.3"]


def test_clipping_counts_wide_characters_twice():
    assert cells("計算e\u0301") == 5
    assert clip("給与計算", 6) == "給与…"
    assert clip("Parser.parse", 7, keep_end=True) == "….parse"
    assert clip("short", 5) == "short"


def test_guides():
    assert tree_guides([0, 1, 2, 2, 1, 2, 0], 20) == ["", "├─ ", "│  ├─ ", "│  └─ ", "└─ ", "   └─ ", ""]


def test_only_children_share_a_column_when_width_is_short():
    assert tree_guides([0, 1, 2, 3, 4, 4, 1], 8) == ["", "├ ", "│ ↳ ", "│ ↳ ", "│   ├ ", "│   └ ", "└ "]


def test_guides_too_wide_give_way_to_the_depth():
    depths = [*range(3000), *range(2999, 0, -1)]
    guides = tree_guides(depths, 20)
    assert max(map(len, guides)) <= 20
    assert guides[2999].startswith("[2999] ")
