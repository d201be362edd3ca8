"""Packs what a page shows into one compressed blob, which `page/model/data.js` unpacks.

Inflated, it is the length of a JSON text as 4 bytes, that text, and the columns to which it refers. A column holds the
lowest byte of each of its values, then the next byte of each, and so on: numbers compress far better so.
"""

import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

_QUICK = 3


def packed(content: dict[str, Any]) -> bytes:
    """Each numpy array in the content becomes a typed array."""
    columns: list[bytes] = []

    def refer(values: NDArray[Any]) -> dict[str, Any]:
        narrow = values.astype(_narrowest(values))
        columns.append(narrow.view(np.uint8).reshape(len(narrow), narrow.itemsize).T.tobytes())
        return {"$column": narrow.dtype.name, "length": len(narrow)}

    text = json.dumps(content, default=refer, allow_nan=False, separators=(",", ":")).encode()
    return zlib.compress(b"".join([len(text).to_bytes(4, "little"), text, *columns]), _QUICK)


def _narrowest(values: NDArray[Any]) -> str:
    if values.dtype.kind != "f":
        for name in ("<i1", "<i2", "<i4"):
            if np.iinfo(name).min <= values.min(initial=0) and values.max(initial=0) <= np.iinfo(name).max:
                return name
    return "<f8"
