"""What agent/native/plan.h and symbols/plans/layout.py each declare has to agree."""

from pex.symbols.plans import layout
from tests.layouts import AGENT, assert_same_layout


def test_a_plan():
    assert_same_layout(layout, AGENT / "native" / "plan.h")
