"""The front end as one HTML file. An import map carries its modules, so nothing is built."""

import base64
import html
import json
import posixpath
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from bnlab.text import visible

_WEB = files("bnlab.explorer") / "web"
_STYLES = ("base", "frame", "graph", "tabs")
_IMPORT = re.compile(r'(?<=from ")\.[^"]+(?=";$)', re.MULTILINE)
# The browser itself sees to it that nothing is fetched.
POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:"
)

_DOCUMENT = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<script type="importmap">{modules}</script>
</head>
<body>
<main><noscript>This page needs JavaScript. It fetches nothing.</noscript></main>
<script type="application/json" id="content">{content}</script>
<script type="module">import "bnlab/{start}";</script>
</body>
</html>
"""


def document(
    title: str, start: str, content: object, styles: Sequence[str] = (), allowing: str = ""
) -> str:
    """A page that runs the module ``start`` on ``content``. ``allowing`` widens its policy."""
    sheets = ((_WEB / "style" / f"{name}.css").read_text("utf-8") for name in (*_STYLES, *styles))
    return _DOCUMENT.format(
        policy=f"{POLICY}; {allowing}",
        title=html.escape(visible(title)),
        style="".join(sheets),
        modules=_import_map(start),
        # With no "<" left, no name can end the script element or open a comment in it.
        content=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        start=start,
    )


@cache
def _import_map(start: str) -> str:
    """A module with a data: address has no folder, so its imports are given full names."""
    addresses: dict[str, str] = {}

    def add(path: str) -> str:
        name, folder = f"bnlab/{path}", posixpath.dirname(path)
        if name not in addresses:
            source = _IMPORT.sub(
                lambda found: add(posixpath.normpath(posixpath.join(folder, found[0]))),
                _WEB.joinpath(path).read_text("utf-8"),
            )
            addresses[name] = (
                f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"
            )
        return name

    add(start)
    return json.dumps({"imports": addresses})
