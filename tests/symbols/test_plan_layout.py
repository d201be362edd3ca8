"""What abi/plan.h and abi/plan.py each declare has to agree."""

from pex.abi import plan
from tests.layouts import AGENT, assert_same_layout


def test_a_plan():
    assert_same_layout(layout, AGENT / "native" / "plan.h")
