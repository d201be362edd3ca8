"""How much memory a process takes, in KB."""

import re
from dataclasses import dataclass
from pathlib import Path

AGENT_KB = 6000
"""The address space of the agent itself, which stays loaded. Nearly all of it is return stubs and their table."""


@dataclass(frozen=True)
class Footprint:
    anonymous: int
    address_space: int
    copied_code: int
    """Private copies of the pages of executable files."""
    holds_session_files: bool


def footprint(pid):
    status, smaps = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "smaps"))
    copies = re.findall(r"^\S+ r-xp \S+ \S+ [1-9].*?^Anonymous: +(\d+)", smaps, re.MULTILINE | re.DOTALL)
    anonymous, address_space = (int(re.search(rf"{name}:\s+(\d+)", status)[1]) for name in ("RssAnon", "VmSize"))
    return Footprint(anonymous, address_space, sum(map(int, copies)), bool(re.search(r"/pexplore-\w+/\d", smaps)))
