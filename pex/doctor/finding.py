"""What a probe found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    works: Literal["yes", "partly", "no"]
    detail: str
    """Unless all is well, the detail also says how to get what is missing."""
