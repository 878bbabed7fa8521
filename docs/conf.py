"""The site: the Markdown pages as they stand, and a reference from the docstrings.

Its source is the whole repository, so that the pages' links hold in both places.
"""

import inspect
import re
import shutil
from dataclasses import MISSING
from functools import cached_property, reduce
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref

import bnlab
from bnlab.cli.main import _parsers

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs/reference"
PUBLIC = [
    line
    for line in (ROOT / "tests/public_interface.txt").read_text(encoding="utf-8").splitlines()
    if re.fullmatch(r"[\w.]+", line)
]
SUBJECTS = {
    "Classifiers": ("classifiers", "clustering"),
    "Networks": ("network", "distributions"),
    "Time and decisions": ("dynamic", "decisions"),
    "Graphs and structure learning": ("graph", "learning"),
    "Experiments": ("experiments",),
    "Pictures": ("plots", "drawing", "explorer"),
    "Tables and files": ("formats", "data"),
    "Plugins and errors": ("registry", "errors"),
}

project, release, html_title = "bnlab", bnlab.__version__, "bnlab"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "examples/*.md", "structures/*.md"]
html_theme, html_show_copyright, html_copy_source = "furo", False, False
html_show_search_summary = False  # Summaries are fetched, which a page opened as a file may not do.
myst_heading_anchors = 3
default_role = "literal"
add_module_names = False
smartquotes = False  # It would turn --flags into dashes.
autodoc_typehints, autosummary_generate = "none", False
numpydoc_show_class_members = numpydoc_attributes_as_param_list = False
toc_object_entries_show_parents = "hide"


def public(name):
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), bnlab)


def contents(caption, pages):
    listed = "\n".join(pages)
    return f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{listed}\n```\n"


def page_of(name):
    thing = public(name)
    text = f"{name}\n{'=' * len(name)}\n\n.. currentmodule:: bnlab\n\n"
    if not inspect.isclass(thing):
        return f"{text}.. autofunction:: bnlab.{name}\n"
    fields = getattr(thing, "__dataclass_fields__", {}).values()
    is_made_by_bnlab = any(f.name[0] == "_" or f.default_factory is not MISSING for f in fields)
    text += f".. autoclass:: {name}{'()' * is_made_by_bnlab}\n"
    bases = [base.__name__ for base in thing.__mro__[1:] if base.__name__ in bnlab.__all__]
    if bases:
        text += f"\n   It has the members of {' and '.join(f'`{base}`' for base in bases)} too.\n"
    for member in (each for each in PUBLIC if each.startswith(f"{name}.")):
        if isinstance(public(member), property | cached_property):
            text += f"\n.. autoproperty:: {member}\n"
        elif inspect.isroutine(public(member)):  # The class's docstring describes its fields.
            text += f"\n.. automethod:: {member}\n"
    return text


def write_reference(app):
    """A page for each public name, one that lists them by subject, and each command's help."""
    shutil.rmtree(REFERENCE, ignore_errors=True)
    REFERENCE.mkdir()
    names = [name for name in bnlab.__all__ if name != "plots"]
    names += [f"plots.{name}" for name in bnlab.plots.__all__]
    pages = {"index": "Python reference\n================\n\n.. currentmodule:: bnlab\n"}
    for subject, packages in SUBJECTS.items():
        own = [
            name
            for name in sorted(names, key=str.casefold)
            if ("plots" if "." in name else public(name).__module__.split(".")[1]) in packages
        ]
        # Some file systems ignore letter case, and CPDAG and cpdag differ only in that.
        files = {f"{name}{'-class' * inspect.isclass(public(name))}": name for name in own}
        pages |= {file: page_of(name) for file, name in files.items()}
        pages["index"] += f"\n{subject}\n{'-' * len(subject)}\n\n.. autosummary::\n\n"
        pages["index"] += (
            "".join(f"   {name}\n" for name in own) + "\n.. toctree::\n   :hidden:\n\n"
        )
        pages["index"] += "".join(f"   {file}\n" for file in files)
    if len(pages) != len(names) + 1:
        raise RuntimeError("A public name's package is not among SUBJECTS.")
    for file, text in pages.items():
        (REFERENCE / f"{file}.rst").write_text(text, encoding="utf-8")
    helps = (f"## {name}\n\n```text\n{p.format_help()}```\n" for name, p in _parsers()[1].items())
    (REFERENCE / "commands.md").write_text("\n".join(["# Command reference", *helps]), "utf-8")


def adapt_page(app, name, source):
    """The README's table of pages gives the menu, and the tutorial's picture comes alive."""
    if name == root_doc:
        for caption, links in re.findall(r"(?m)^\| ([^|]+) \| (\[.*) \|$", source[0]):
            pages = [
                f"{title} <{path}>" for title, path in re.findall(r"\[(.*?)\]\((.*?)\)", links)
            ]
            source[0] += contents(caption, pages)
        source[0] += contents("Reference", ["docs/reference/index", "docs/reference/commands"])
    if name == "docs/tutorial":
        weather = bnlab.load_dataset("weather")
        models = {name: bnlab.make_classifier(name).fit(weather, "play") for name in ("nb", "tan")}
        live = f"Try it here: press a bar.\n\n```{{raw}} html\n{bnlab.explore(models).frame()}\n```"
        (picture,) = re.findall(r"!\[.*explorer\.png\)", source[0])
        source[0] = source[0].replace(picture, live)
    source[0] = source[0].replace("```output\n", "```text\n")


def link_names(app, tree):
    """A public name in backticks links to the reference. So does a member of the page's class."""
    owner = Path(app.env.docname).name.removesuffix("-class")
    for code in list(tree.findall(nodes.literal)):
        text = code.astext().removeprefix("bnlab.")
        inherited = [f"{base.__name__}.{text}" for base in getattr(public(owner), "__mro__", ())]
        name = next((each for each in (*inherited, text) if each in PUBLIC), None)
        if name and not isinstance(code.parent, pending_xref | nodes.reference):
            link = pending_xref(refdomain="py", reftype="obj", reftarget=f"bnlab.{name}")
            code.replace_self(link)
            link += code


def add_index(app, error):
    if not error:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("builder-inited", write_reference)
    app.connect("source-read", adapt_page)
    app.connect("doctree-read", link_names)
    app.connect("build-finished", add_index)
