"""Writing a scene as SVG, in which text stays text."""

from html import escape

from bnlab.drawing.shapes import Group, Path, Scene, Shape, Text
from bnlab.drawing.style import FONT
from bnlab.text import visible


def to_svg(scene: Scene) -> str:
    width, height = f"{scene.width:.0f}", f"{scene.height:.0f}"
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        f'viewBox="0 0 {width} {height}" font-family="{FONT}" xml:space="preserve">'
    )
    paper = f'<rect width="{width}" height="{height}" fill="white"/>'
    return "\n".join([opening, paper, *map(_group, scene.groups), "</svg>\n"])


def path_data(path: Path) -> str:
    first, *rest = (f"{point.real:.1f},{-point.imag:z.1f}" for point in path.points)
    return f"M{first}{'C' if path.curved else 'L'}{' '.join(rest)}{'Z' * (path.fill != 'none')}"


def _group(group: Group) -> str:
    content = "".join(map(_element, group.shapes))
    if group.tooltip:
        content = f"<title>{escape(visible(group.tooltip))}</title>{content}"
    if group.link:
        content = f'<a href="{escape(group.link)}">{content}</a>'
    return f'<g class="{group.kind}">{content}</g>'


def _element(shape: Shape) -> str:
    if isinstance(shape, Text):
        weight = ' font-weight="bold"' * shape.bold
        return (
            f'<text x="{shape.at.real:.1f}" y="{0.34 * shape.size - shape.at.imag:.1f}" '
            f'text-anchor="{shape.anchor}" font-size="{shape.size}" fill="{shape.colour}"{weight}>'
            f"{escape(shape.words, quote=False)}</text>"
        )
    dashes = ' stroke-dasharray="5,2"' * shape.dashed
    return (
        f'<path fill="{shape.fill}" stroke="{shape.stroke}" stroke-width="{shape.width:.2f}"'
        f'{dashes} d="{path_data(shape)}"/>'
    )
