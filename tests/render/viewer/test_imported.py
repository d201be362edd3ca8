"""A page of a collection that was imported from z/OS."""

import re

from tests.render.viewer.viewer import VIEWS
from tests.zos.made import MQ, NIGHT


def test_it_speaks_of_zos_and_has_only_its_figures(pex, opened):
    (pex.cwd / "night.smf").write_bytes(b"".join(NIGHT + MQ))
    pex.in_process("import", "night.smf")
    pex.in_process("view", "night", "--no-open", "--output", "night.html")
    viewer = opened(pex.cwd / "night.html")
    for view in VIEWS:
        text = viewer.show(view).view.inner_text()
        assert not re.search(r"hook|\bpid|thread|wait|Linux|DLL|NaN|undefined|pex run", text, re.IGNORECASE), text
    root = viewer.show("tree").rows()[0]
    assert (root["NAME"], root["CPU"], root["ZIIP"], root["I/O BLOCKS"]) == ("SYSA", 2_450_000_000, 500_000_000, 5040)
    top = viewer.show("statistics").rows()[0]
    assert (top["NAME"], top["CALLS"], top["CPU"]) == ("IEBGENER", 2, 2_000_000_000)
