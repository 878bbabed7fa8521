"""HTML for a notebook's output cell, in which users' text stays text."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from bnlab.text import one_line


def together(parts: Iterable[str]) -> str:
    # Without these classes, a notebook would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>" if text else ""


def table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    n_labels: int | None = None,
    *,
    title: str = "",
) -> str:
    """The first ``n_labels`` columns go to the left and the others to the right, or all left."""

    def line(tag: str, cells: Sequence[object]) -> str:
        sides = (
            "left" if n_labels is None or at < n_labels else "right" for at in range(len(cells))
        )
        styled = (
            f'<{tag} style="text-align: {side}">{_text(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(styled)}</tr>"

    heading = f"<p><b>{_text(title)}</b></p>" if title else ""
    body = "".join(line("td", row) for row in rows)
    whole = f"<thead>{line('th', header)}</thead><tbody>{body}</tbody>"
    return f'{heading}<table style="margin-left: 0">{whole}</table>'


def picture(svg: str | None, description: str) -> str:
    """As an image, since notebook viewers strip an ``<svg>`` element from HTML."""
    if svg is None:
        return ""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return f'<p><img alt="{_text(description)}" style="background: white" src="{source}"></p>'


def _text(text: object) -> str:
    return escape(one_line(text))
