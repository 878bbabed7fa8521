"""XMLBIF 0.3, of JavaBayes, Weka and aGrUM."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

from bnlab.errors import BnlabError
from bnlab.formats.networks.declared import (
    DeclaredNode,
    check_matched,
    network_of,
    not_a_chance_node,
)
from bnlab.formats.networks.notes import (
    annotation_of,
    noted_variable,
    other_properties,
    properties_of,
)
from bnlab.formats.networks.writing import check_names, full_tables, spelled_rows
from bnlab.formats.networks.xml_syntax import TEXT, add_text, document, only, root_of, texts
from bnlab.network.network import Network

_EQUALS = "%3D"  # pgmpy fails on a property with a second equals sign.
_MALFORMED_COMMENT = re.compile(r"<!- [^<>]*->")  # pyAgrum 2 writes one in every variable.


def parse(text: str) -> Network:
    networks = root_of(_MALFORMED_COMMENT.sub("", text), "BIF").findall("NETWORK")
    if len(networks) != 1:
        raise BnlabError(f"Expected one <NETWORK>, found {len(networks)}.")
    variables = networks[0].findall("VARIABLE")
    definitions = [*networks[0].findall("DEFINITION"), *networks[0].findall("PROBABILITY")]
    for variable in variables:
        if (kind := variable.get("TYPE", "nature").lower()) not in ("nature", "chance"):
            raise not_a_chance_node(only(variable, "NAME"), kind)
    names = [only(variable, "NAME") for variable in variables]
    defined = [only(definition, "FOR") for definition in definitions]
    check_matched(names, defined)
    tables, nodes = dict(zip(defined, definitions, strict=True)), []
    for name, element in zip(names, variables, strict=True):
        properties, table = _properties(element), tables[name]
        node = noted_variable(name, texts(element, "OUTCOME"), properties.get("bnlab"))
        cells = only(table, "TABLE").split()
        nodes.append(DeclaredNode(node, texts(table, "GIVEN"), cells, annotation_of(properties)))
    title = "".join(texts(networks[0], "NAME"))
    return network_of(nodes, replace(annotation_of(_properties(networks[0])), title=title))


def _properties(element: Element) -> dict[str, str]:
    pairs = (text.partition("=") for text in texts(element, "PROPERTY"))
    return {key.strip(): value.strip().replace(_EQUALS, "=") for key, _, value in pairs}


def _add_properties(element: Element, properties: dict[str, str]) -> None:
    for key, value in properties.items():
        add_text(element, "PROPERTY", value and f"{key} = {value.replace('=', _EQUALS)}")


def write(network: Network) -> str:
    tables = full_tables(network.distributions.values(), "XMLBIF")
    check_names(network, "XMLBIF", TEXT, TEXT)
    root = Element("BIF", VERSION="0.3")
    body = SubElement(root, "NETWORK")
    add_text(body, "NAME", network.title or "unknown")
    _add_properties(body, {"comment": network.comment} | other_properties(network._annotation))
    for table in tables:
        variable = SubElement(body, "VARIABLE", TYPE="nature")
        add_text(variable, "NAME", table.name)
        for state in table.node.states:
            add_text(variable, "OUTCOME", str(state))
        _add_properties(variable, properties_of(table.node, network.annotations[table.name]))
    for table in tables:
        definition = SubElement(body, "DEFINITION")
        add_text(definition, "FOR", table.name)
        for axis in table.axes:
            add_text(definition, "GIVEN", axis.name)
        add_text(definition, "TABLE", " ".join(spelled_rows(table)))
    return document(root)
