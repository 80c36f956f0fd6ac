"""Each chapter's slides are made once its page is written, and linked from under its title."""

from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

from autograder.errors import UserError
from book.slides import DECKS, write_decks


def link_to_slides(app: Sphinx, tree: nodes.document, page: str) -> None:
    if (DECKS / f"{page}.md").exists() and (title := tree.next_node(nodes.title)):
        link = nodes.reference("", "Slides for this chapter", refuri=f"slides/{page}.html")
        title.parent.insert(
            title.parent.index(title) + 1, nodes.paragraph("", "", link, classes=["to-slides"])
        )


def write_slides(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    try:
        write_decks(Path(app.outdir))
    except UserError as fault:
        logging.getLogger(__name__).error("%s", fault)
        app.statuscode = 1
