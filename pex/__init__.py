"""A performance explorer for Linux.

with pex.collect("CALLTREE") as session:
    work()
rows = session.collection.flat()
"""

from typing import TYPE_CHECKING

from pex.model.errors import PexError
from pex.model.version import VERSION as __version__

if TYPE_CHECKING:
    from pex.api import Collection, Session, collect, open
else:

    def __getattr__(name: str) -> object:
        """The API brings numpy, which most commands should not wait for."""
        if name not in __all__:
            raise AttributeError(f"module 'pex' has no attribute {name!r}")
        from pex import api

        return getattr(api, name)


__all__ = ["Collection", "PexError", "Session", "__version__", "collect", "open"]
