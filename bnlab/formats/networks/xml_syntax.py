"""What the XML formats share."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from bnlab.errors import BnlabError

TEXT = r"(?!\s)[^\x00-\x1f\ud800-\udfff\ufffe\uffff]+(?<!\s)"


def root_of(text: str, tag: str) -> Element:
    if "<!ENTITY" in text:
        raise BnlabError("The file defines XML entities, which can unpack without limit.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise BnlabError(f"This is not well-formed XML: {error}.") from None
    if root.tag != tag:
        raise BnlabError(f"Expected <{tag}> at the top, found <{root.tag}>. Check the suffix.")
    return root


def texts(element: Element, tag: str) -> list[str]:
    return ["".join(child.itertext()).strip() for child in element.findall(tag)]


def only(element: Element, tag: str) -> str:
    found = texts(element, tag)
    if len(found) != 1:
        owner = element.get("id") or element.findtext("FOR") or ""
        raise BnlabError(
            f"The <{element.tag}>{owner and f' of {owner!r}'} needs one <{tag}>, not {len(found)}."
        )
    return found[0]


def add_text(parent: Element, tag: str, text: str, **attributes: str) -> None:
    """Add an element with this text, unless there is none."""
    if text:
        SubElement(parent, tag, attributes).text = cleaned(text)


def cleaned(text: str) -> str:
    """With a space for each character that XML cannot hold, even escaped."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", text)


def as_text(element: Element) -> str:
    try:
        return ElementTree.tostring(element, "unicode").strip()
    except RecursionError:
        raise BnlabError("The file's elements are nested too deeply.") from None


def document(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{as_text(root)}\n'
