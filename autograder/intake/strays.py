"""Telling that a submission is of another assignment, and of which."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from autograder.intake.documents import Document
from autograder.intake.marker import named_in


@dataclass(frozen=True)
class Syllabus:
    """`own` are the exercises of this `assignment`, and `others` those of the rest, by how each is called."""

    assignment: str
    own: Collection[str]
    others: Mapping[str, Collection[str]]

    def doubt_about(self, documents: Sequence[Document]) -> str:
        """Empty if any of the files may be this assignment's."""
        homes = [self._home_of(document) for document in documents]
        if any(self._answers(document) and not home for document, home in zip(documents, homes, strict=True)):
            return ""
        for document, home in zip(documents, homes, strict=True):
            if home:
                return f"{document.name} is of another assignment: it looks like {home}, and this is {self.assignment}."
        return ""

    def _answers(self, document: Document) -> bool:
        return any(re.search(rf"\b{re.escape(name)}\b", cell) for name in self.own for cell in document.code)

    def _home_of(self, document: Document) -> str:
        """A student may paste one answer into a later notebook, or keep a whole term's answers in one file."""
        code = "\n".join(document.code)
        defined = set(re.findall(r"^[ \t]{0,8}(?:def|class) +(\w+)", code, re.MULTILINE))
        defined |= set(re.findall(r"^(\w+) *= *(?! |earlier\()", code, re.MULTILINE))
        checked = set(re.findall(r"^check\((\w+)\)", code, re.MULTILINE))
        ours = len(defined.intersection(self.own))
        if checked.intersection(self.own) or 2 * ours > len(self.own):
            return ""
        if (named := named_in(document.code)) not in (None, self.assignment):
            return f"assignment {named}"
        signs = defined & checked if ours else defined
        home = max(self.others, key=lambda other: len(signs.intersection(self.others[other])), default="")
        return (
            home if home and 2 * len(signs.intersection(self.others[home])) >= len(self.others[home]) else ""
        )
