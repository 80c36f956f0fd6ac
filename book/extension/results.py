"""Numbers from recorded experiments, so that the prose cannot drift from the runs."""

import json

from docutils import nodes
from sphinx.util.docutils import SphinxDirective, SphinxRole

from book.experiments import RESULTS
from book.quoting import quoted


class ResultRole(SphinxRole):
    """{result}`ch03_scaling/scaled/64/top_weight:.2f` is a path into the results, and a format."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        try:
            return [nodes.Text(quoted(self.text))], []
        except LookupError as error:
            message = self.inliner.reporter.error(str(error), line=self.lineno)
            return [nodes.problematic(self.rawtext, self.rawtext)], [message]


class Recorded(SphinxDirective):
    """Says how to repeat an experiment, and what it ran on."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        run = json.loads((RESULTS / f"{self.arguments[0]}.json").read_text(encoding="utf-8"))
        seconds, hardware = run["cpu_seconds"], run["hardware"]
        took = f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
        how = f" ({took} of CPU time on {hardware['processor']}, torch {run['versions']['torch']})."
        parts = (
            nodes.Text("To repeat this in a clone of the course: "),
            nodes.literal("", run["command"]),
            nodes.Text(how),
        )
        return [nodes.paragraph("", "", *parts, classes=["recorded"])]
