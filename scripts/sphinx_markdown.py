"""A Sphinx extension that writes the reference as Markdown which a code host shows well."""

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx_markdown_builder.translator import MarkdownTranslator


def setup(app: Sphinx) -> None:
    app.setup_extension("sphinx_markdown_builder")
    app.set_translator("markdown", _Translator)


class _Translator(MarkdownTranslator):
    def visit_document(self, page: nodes.document) -> None:
        self._add_block("<!-- `make reference` writes this page from its .myst file. -->")

    def visit_desc_signature(self, signature: addnodes.desc_signature) -> None:
        """The library would put all of a signature in the heading, and lose its `*`."""
        for anchor in signature["ids"]:
            self._add_block(f'<a id="{anchor}"></a>')
        parts = addnodes.desc_addname, addnodes.desc_name
        name = "".join(part.astext() for part in signature if isinstance(part, parts))
        if signature["class"]:
            self._add_block(f"#### `{signature['fullname']}`")
        else:
            self._add_block(f"### `{name}`")
        if signature.astext() != name:
            self._add_block(f"```py\n{signature.astext()}\n```")
        raise nodes.SkipNode

    def visit_rubric(self, rubric: nodes.rubric) -> None:
        """As a heading, "Examples" would end the class that it belongs to."""
        self._add_block(f"**{rubric.astext()}**")
        raise nodes.SkipNode

    def visit_literal_emphasis(self, type_name: addnodes.literal_emphasis) -> None:
        """Each word and comma of a type would get asterisks of its own."""

    depart_literal_emphasis = visit_literal_emphasis

    def _add_block(self, text: str) -> None:
        self.add(text, prefix_eol=2, suffix_eol=2)
