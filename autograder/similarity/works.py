"""One student's work, less all that was handed out, in the form in which it is compared."""

import keyword
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from autograder.authoring import Assignment
from autograder.authoring.notebooks import handed_out, student_notebook
from autograder.authoring.support import answer_cell
from autograder.budget import reading_budget
from autograder.grading.runs import Plan
from autograder.grading.scheme import Scheme
from autograder.intake.answers import Answers, find_answers
from autograder.intake.documents import Document, parse
from autograder.intake.repairs import BORROWED, repaired
from autograder.intake.selection import Selection, select
from autograder.intake.written import ELSEWHERE, read_writing
from autograder.similarity.features import (
    Span,
    chosen_names,
    comment_phrases,
    features_of,
    phrases,
    spellings_of,
    structure_spans,
)
from autograder.similarity.worked import WorkedText
from autograder.slicing import Statement, statements_of

MAX_TEXT = 20_000  # Characters of one answer that are compared.
OUR_LABEL = "(our solutions)"
# What exporters and the intake write for a magic, a text cell or an earlier answer.
_PLUMBING = re.compile(rf"""pass$|get_ipython\(|r?\"{{3}}|'{{3}}|\w+ = {BORROWED}""")


class Kind(Enum):
    STRUCTURE = "structure"
    SPELLING = "spelling"
    OUTPUT = "wrong output"
    WRITING = "written answer"
    COMMENTS = "comments"
    NAMES = "names"
    OTHER_CODE = "other code"


class Aspect(NamedTuple):
    """One respect in which works are compared. `item` is an exercise or a question, or empty for the whole work."""

    kind: Kind
    item: str = ""


@dataclass
class Work:
    """`id` is for pairs.csv, and `label` for a person. `plans` say how to run each exercise."""

    id: str
    label: str
    texts: dict[Aspect, str] = field(default_factory=dict)
    features: dict[Aspect, np.ndarray] = field(default_factory=dict)
    plans: dict[str, Plan] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def add(self, aspect: Aspect, features: Collection[int], text: str = "") -> None:
        if features:
            self.features[aspect] = np.fromiter(features, np.int64, len(features))
            self.texts |= {aspect: text} if text else {}


class Reader:
    """Finds answers just as the grader does."""

    def __init__(self, assignment: Assignment, scheme: Scheme) -> None:
        self.assignment, self.scheme, self._handout = assignment, scheme, handed_out(assignment)
        self._prompts = [(question.id, question.prompt) for question in assignment.questions]
        self._needs = {kit.id: kit.needs() for kit in scheme.kits}
        self._worked = WorkedText(assignment.questions, self._handout)
        self._vocabulary = {word for cell in self._handout for word in re.findall(r"\w+", cell)}
        self._given_phrases = {phrase for cell in self._handout for phrase in phrases(cell)}
        blank = parse("handout.ipynb", student_notebook(assignment).encode())
        # The intake rewrites a few of the given lines.
        given = [*statements_of(blank.code), *repaired(blank, [], scheme.preamble, scheme.library)[0]]
        self._given_code = {statement.source.strip() for statement in given}
        self._given_definitions = {definition.__name__ for definition in assignment.given}
        stubs = {exercise.id: exercise.untouched() for exercise in assignment.exercises}
        self._stub_features = {name: spellings_of(self.spans(name, stub)) for name, stub in stubs.items()}
        self._stub_words = {
            name: {*re.findall(r"\w+", stub + assignment.imports), *keyword.kwlist, *stubs}
            for name, stub in stubs.items()
        }

    def spans(self, exercise: str, code: str) -> list[Span]:
        return structure_spans(code, exercise, self._vocabulary)

    def read(self, who: str, label: str, documents: Sequence[Document], others: Sequence[str]) -> Work:
        """Raises Unreadable for what the grader would send to review."""
        scheme = self.scheme
        with reading_budget():
            answers = find_answers(
                documents, others, self._needs, scheme.preamble, scheme.library, scheme.starters
            )
            chosen = {name: self._selection(answers, name) for name in self._needs}
            code = {name: self._own_code(found.statements, answers) for name, found in chosen.items()}
            writing = read_writing(answers.copies, self._prompts, self._handout).answers
            work = self._work(who, label, code, {name: text or "" for name, text in writing.items()})
            used = {statement.source for found in chosen.values() for statement in found.statements}
            rest = self._own_code([s for s in answers.statements if s.source not in used], answers)
            work.add(Aspect(Kind.OTHER_CODE), self._own_phrases(rest), rest)
            work.notices = self._worked.notices(answers.copies)
        started = [name for name in chosen if Aspect(Kind.STRUCTURE, name) in work.features]
        work.plans = {name: self._plan(chosen[name], name) for name in started}
        return work

    def ours(self) -> list[Work]:
        """The worked notebook, and then one work for each further right variant."""
        exercises, works = self.assignment.exercises, []
        writing = {q.id: "\n\n".join([q.answer, *q.rubric]) for q in self.assignment.questions}
        for number in range(1 + max(len(exercise.variants) for exercise in exercises)):
            styles = {e: [None, *e.variants][number : number + 1] for e in exercises}
            code = {e.id: answer_cell(self.assignment, e, own[0]) for e, own in styles.items() if own}
            works.append(self._work(OUR_LABEL, OUR_LABEL, code, {} if number else writing))
        return works

    def expected(self) -> list[Work]:
        """What anybody might write: our answers and the known mistakes. They tell a small class what is usual."""
        return [
            self._work("", "", {e.id: answer_cell(self.assignment, e, code)}, {}, is_plain=True)
            for e in self.assignment.exercises
            for code in [None, None, None, *e.variants, *(mistake.code for mistake in e.mistakes)]
        ]

    def _work(
        self,
        who: str,
        label: str,
        code: Mapping[str, str],
        writing: Mapping[str, str],
        is_plain: bool = False,
    ) -> Work:
        work, comments, names = Work(who, label), set[int](), set[int]()
        for name, text in code.items():
            spans, stub = self.spans(name, text), self._stub_features[name]
            if structure := features_of(spans) - stub - self._given_phrases:
                work.add(Aspect(Kind.STRUCTURE, name), structure, text)
                work.add(Aspect(Kind.SPELLING, name), spellings_of(spans) - stub - self._given_phrases)
            comments |= comment_phrases(text)
            names |= chosen_names(text, name, self._stub_words[name])
        work.add(Aspect(Kind.NAMES), names)
        work.add(Aspect(Kind.COMMENTS), () if is_plain else comments - self._given_phrases)
        for name, text in writing.items():
            # What stands elsewhere is offered for every empty question, and must count once.
            if (text := text.removeprefix(ELSEWHERE).strip()) not in work.texts.values():
                work.add(Aspect(Kind.WRITING, name), self._own_phrases(text), text)
        return work

    def _own_phrases(self, text: str) -> set[int]:
        return set(phrases(text)) - self._given_phrases

    def _selection(self, answers: Answers, exercise: str) -> Selection:
        """Every other exercise is ours, so that one answer is neither compared nor run as part of another."""
        others = self.scheme.stand_ins.keys() - {exercise}
        return select(answers.statements, exercise, self._needs[exercise], others, self._needs)

    def _plan(self, chosen: Selection, exercise: str) -> Plan:
        stand_ins, library = self.scheme.stand_ins, self.scheme.library
        provided = {name: stand_ins[name] for name in sorted(chosen.used & stand_ins.keys() - {exercise})}
        for name in sorted(chosen.used):
            if name.startswith(BORROWED) and (original := name.removeprefix(BORROWED)) in library:
                provided[name] = f"{library[original]}\n\n{name} = {original}"
        return Plan(chosen.sources, provided, chosen.used)

    def _own_code(self, statements: Iterable[Statement], answers: Answers) -> str:
        own = [
            _with_last_comment(s.source.strip(), answers)
            for s in statements
            if s.kind != "import"
            and s.source.strip() not in self._given_code
            and not (s.binds & self._given_definitions or _PLUMBING.match(s.source.strip()))
        ]
        return "\n\n".join(own)[:MAX_TEXT]


def _with_last_comment(source: str, answers: Answers) -> str:
    """A statement ends before the comment on its last line."""
    for cell in answers.code:
        if (start := cell.find(source)) >= 0:
            rest = cell[start + len(source) :].partition("\n")[0]
            return source + rest if rest.lstrip().startswith("#") else source
    return source
