"""Telling when a submission holds text that only the worked notebook has.

Code is not asked: a right answer may well equal ours. Nor are the rubric's sentences enough alone, since a
student may be shown them.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from autograder.authoring import Question
from autograder.intake.documents import Document
from autograder.similarity.features import phrases

_LEAST_SHARE = 0.5
_LEAST_PHRASES = 12  # A shorter answer could be anybody's.
_RUBRIC_LAYOUT = re.compile(r"^[\W_]*rubric[\W_]*$|^\W*\d[\d.]* points?\W*:", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class _Model:
    answer: frozenset[int]
    rubric: frozenset[int]


class WorkedText:
    def __init__(self, questions: Sequence[Question], handout: Collection[str]) -> None:
        given, self._models = {phrase for cell in handout for phrase in phrases(cell)}, []
        self._handout = set(handout)
        for question in questions:
            rubric = frozenset(phrase for item in question.rubric for phrase in phrases(item))
            self._models.append(_Model(frozenset(phrases(question.answer)) - rubric - given, rubric - given))

    def notices(self, documents: Sequence[Document]) -> list[str]:
        """One sentence for the instructor, or none."""
        cells = [c.source for document in documents for c in document.cells if c.source not in self._handout]
        answers, rubrics = self._answers_in(cells), self._rubrics_in(cells)
        found = [_of("model answer to", answers)] * bool(answers) + [_of("rubric of", rubrics)] * bool(
            rubrics
        )
        if not found:
            return []
        return [f"It matches the worked notebook of the solutions: it has {', and '.join(found)}."]

    def _answers_in(self, cells: Sequence[str]) -> list[int]:
        said = {phrase for cell in cells for phrase in phrases(cell)}
        return [
            number
            for number, model in enumerate(self._models, start=1)
            if len(model.answer & said) >= max(_LEAST_PHRASES, _LEAST_SHARE * len(model.answer))
        ]

    def _rubrics_in(self, cells: Sequence[str]) -> list[int]:
        said = {phrase for cell in cells if _RUBRIC_LAYOUT.search(cell) for phrase in phrases(cell)}
        return [
            number
            for number, model in enumerate(self._models, start=1)
            if len(model.rubric & said) >= max(1, _LEAST_SHARE * len(model.rubric))
        ]


def _of(what: str, numbers: Sequence[int]) -> str:
    return f"the {what} question{'s' * (len(numbers) > 1)} {' and '.join(map(str, numbers))}"
