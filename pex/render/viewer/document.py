"""The HTML file. All that a profiled program could have named is in the blob, and none of it in the markup."""

import hashlib
import html
from base64 import b64encode
from pathlib import Path
from string import Template
from typing import Any

from pex.render.viewer.blob import packed
from pex.render.viewer.linker import linked

_PAGE = Path(__file__).with_name("page")


def document(content: dict[str, Any]) -> bytes:
    script = linked(_PAGE)
    style = "".join(path.read_text("utf-8") for path in sorted(_PAGE.glob("style/*.css")))
    return (
        Template((_PAGE / "page.html").read_text("utf-8"))
        .substitute(
            title=html.escape(content["summary"]["name"]),
            style=style,
            style_hash=_digest(style),
            script=script,
            script_hash=_digest(script),
            blob=b64encode(packed(content)).decode(),
        )
        .encode()
    )


def _digest(text: str) -> str:
    return b64encode(hashlib.sha256(text.encode()).digest()).decode()
