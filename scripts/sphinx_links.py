"""A Sphinx extension that decides which names in docstrings and signatures become links.

Sphinx's own search takes any object whose name ends the right way, so it would lead from the word
"array" in a type to `Record.array`, and from a parameter `device` to `gw.cuda.device`.
"""

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _keep_classes_and_dotted_names)
    app.connect("missing-reference", _link_to_the_shortest_name)


def _keep_classes_and_dotted_names(app: Sphinx, page: nodes.document) -> None:
    for link in list(page.findall(pending_xref)):
        if link.get("refdomain") != "py":
            continue
        name = link["reftarget"].removesuffix("()")
        if name.islower() and "." not in name:
            link.parent.replace(link, link.children)
        else:
            link["reftarget"] = name.replace("gw.", "gpuwidget.", 1)
            link.attributes.pop("refspecific", None)


def _link_to_the_shortest_name(
    app: Sphinx, env: BuildEnvironment, link: pending_xref, text: nodes.Element
) -> nodes.reference | None:
    """So `Stream` is `gw.cuda`'s, unless the module that is being described has its own."""
    python = env.domains.python_domain
    names = [name for name in python.objects if name.endswith(f".{link['reftarget']}")]
    if link.get("refdomain") != "py" or not names:
        return None
    return python.resolve_xref(
        env, link["refdoc"], app.builder, "obj", min(names, key=len), link, text
    )
