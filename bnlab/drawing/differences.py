"""Marking what several graphs do not share."""

from collections.abc import Sequence
from dataclasses import replace

from bnlab.drawing.sketch import Arc, Pair, Sketch
from bnlab.drawing.style import BLUE, ORANGE, PURPLE, SLATE
from bnlab.errors import BnlabError


def pick_out_differences(sketches: Sequence[Sketch]) -> list[Sketch]:
    """Colour each panel's arcs by whether the other panels have them.

    Beside naive Bayes every arc between attributes differs, so a bare star is left out of the
    comparison once there are two richer graphs.
    """
    single = [sketch for sketch in sketches if not sketch.merged]
    rich = [sketch for sketch in single if sketch.main_arcs]
    rivals = rich if len(rich) > 1 else single
    return [
        _against(sketch, [rival for rival in rivals if rival is not sketch])
        if len(rivals) > 1 and not sketch.merged
        else sketch
        for sketch in sketches
    ]


def sketch_difference(sketches: Sequence[Sketch]) -> Sketch:
    """Two graphs laid over each other."""
    if len(sketches) != 2:
        raise BnlabError(f"A difference is between two models, but there are {len(sketches)}.")
    for sketch in sketches:
        if sketch.merged:
            raise BnlabError(
                f"{sketch.title} has {sketch.subtitle}, and a difference is between two single "
                "graphs. Draw the models side by side."
            )
    first, second = sketches
    ours, theirs = map(_directions, sketches)
    meanings = {
        SLATE: "in both",
        BLUE: f"only in {first.title}",
        ORANGE: f"only in {second.title}",
        PURPLE: f"reversed in {second.title}",
    }

    def marked(arc: Arc, colour: str) -> Arc:
        plain = Arc(*arc.pair, colour, undirected=arc.undirected)
        if colour == SLATE:
            return replace(plain, colour=arc.colour if arc.muted else SLATE, muted=arc.muted)
        return replace(plain, weight=0.4, remark=meanings[colour], dashed=colour == BLUE)

    arcs = [
        marked(arc, SLATE if theirs & {*arc.ways} else PURPLE if arc.pair[::-1] in theirs else BLUE)
        for arc in first.arcs
    ]
    arcs += [marked(arc, ORANGE) for arc in second.arcs if not {arc.pair, arc.pair[::-1]} & ours]
    colours = [SLATE if arc.muted else arc.colour for arc in arcs]
    left, right = ({node.name: node for node in sketch.nodes} for sketch in sketches)
    nodes = tuple(
        replace(node, colour=BLUE if name not in right else ORANGE if name not in left else None)
        for name, node in (left | right).items()
    )
    return Sketch(
        nodes,
        tuple(arcs),
        target=first.target if first.target == second.target else None,
        title=f"{first.title} and {second.title}",
        key={colour: f"{text} ({colours.count(colour):,})" for colour, text in meanings.items()},
        merged=True,
    )


def _directions(sketch: Sketch) -> set[Pair]:
    return {pair for arc in sketch.arcs for pair in arc.ways}


def _against(sketch: Sketch, rivals: Sequence[Sketch]) -> Sketch:
    theirs = list(map(_directions, rivals))

    def colour(arc: Arc) -> str:
        if any(arc.pair not in pairs and arc.pair[::-1] not in pairs for pairs in theirs):
            return ORANGE
        return SLATE if all(pairs & {*arc.ways} for pairs in theirs) else PURPLE

    arcs = tuple(arc if arc.muted else replace(arc, colour=colour(arc)) for arc in sketch.arcs)
    meanings = {SLATE: "shared", PURPLE: "shared, but reversed", ORANGE: "not shared"}
    used = {arc.colour for arc in arcs}
    return replace(sketch, arcs=arcs, key={c: text for c, text in meanings.items() if c in used})
