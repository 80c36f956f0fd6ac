"""What a marking page holds: the instructor's written.html, and each marker's own."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from autograder.authoring import Assignment
from autograder.files import replacing
from autograder.grading.journal import Record, digest
from autograder.grading.results import ClassResults, StudentMark
from autograder.marks.dealing import MarkerSheets, Share, code_of, deal, hider
from autograder.marks.entries import Students, answer_id, shown
from autograder.marks.merging import Answers, Opinions
from autograder.marks.returns import Given
from autograder.marks.sheet import FORMAT
from autograder.policy.habits import Habits
from autograder.reports.html import written_page


@dataclass(frozen=True)
class Card:
    """One answer. `who` is what the saved sheet calls its author, and `hide` takes their names out of a text."""

    student: StudentMark
    answer: str | None
    code: str
    who: str
    hide: Callable[[str], str]
    opinions: Opinions
    has_changed: bool

    @property
    def data(self) -> dict[str, object]:
        """For the page's script. `read` tells it which of a browser's marks have reached the grader."""
        said = self.opinions.everything
        return {
            "code": self.code,
            "who": self.who,
            "answer": answer_id(shown(self.answer)),
            "tokens": [given.token for given in (*self.opinions.standing, *self.opinions.overruled)],
            "read": {given.browser: given.marked_at for given in said if given.browser},
        }

    @property
    def earlier(self) -> list[Given]:
        return (
            [] if self.opinions.with_points else [g for g in self.opinions.stale if g.mark.points is not None]
        )


@dataclass(frozen=True)
class Desk:
    """Without a `marker`, it is the instructor's, and has every answer and everybody's marks."""

    results: ClassResults
    opinions: Mapping[str, Mapping[str, Opinions]] = field(default_factory=dict)
    hide_names: bool = False
    marker: str = ""
    share: Share | None = None
    markers: Collection[str] = ()

    @property
    def data(self) -> dict[str, object]:
        """`key` keeps this page's marks in the browser apart from any other's."""
        results = self.results
        key = digest(["page", results.seed_digest, results.assignment, self.marker])[:16]
        return {"key": key, "assignment": results.assignment, "marker": self.marker, "format": FORMAT}

    def cards(self, question: str, answers: Answers) -> list[Card]:
        wanted = answers if self.share is None else self.share.get(question, [])
        cards = [self._card(self._students[who], question, answers[who][question]) for who in wanted]
        return sorted(cards, key=lambda card: card.who)

    @cached_property
    def _students(self) -> dict[str, StudentMark]:
        return {student.student_id: student for student in self.results.students}

    def _card(self, student: StudentMark, question: str, answer: str | None) -> Card:
        who, code = student.student_id, code_of(self.results, student.student_id)
        opinions = self.opinions.get(who, {}).get(question, Opinions())
        return Card(
            student,
            answer,
            code,
            code if self.hide_names else who,
            hider(student),
            opinions.by(self.marker) if self.marker else opinions,
            has_changed=question in student.recheck and not self.marker,
        )


@dataclass(frozen=True)
class Desks:
    """Writes written.html, and a page and a sheet for each marker."""

    results: ClassResults
    assignment: Assignment
    habits: Habits
    answers: Answers
    record_of: Callable[[str], Record]
    out: Path

    def write(
        self, opinions: Mapping[str, Mapping[str, Opinions]], students: Students, dealt_as: Mapping[str, str]
    ) -> None:
        """`dealt_as` gives each student's entry in the results' `turns`, which a group's members share."""
        results, habits = self.results, self.habits
        if not results.question_points:
            return
        self._page("written.html", Desk(results, opinions, habits.hide_names, markers=habits.markers))
        order = {entry: turn for turn, entry in enumerate(results.turns)}
        questions = [name for name in results.question_points if name not in results.full_credit]
        shares = deal(habits, questions, self.answers, {who: order[entry] for who, entry in dealt_as.items()})
        sheets = MarkerSheets(results, self.answers, students, habits.hide_names)
        for marker, share in shares.items():
            self._page(f"written-{marker}.html", Desk(results, opinions, habits.hide_names, marker, share))
            sheets.update(self.out / f"marks-{marker}.csv", share)

    def _page(self, name: str, desk: Desk) -> None:
        points, everything = self.results.question_points, self.assignment.questions
        questions = [question.worth(points[question.id]) for question in everything if question.id in points]
        numbers = {question.id: number for number, question in enumerate(everything, start=1)}
        with replacing(self.out / name) as file:
            pieces = written_page(self.results, questions, self.answers, self.record_of, desk, numbers)
            file.writelines(piece.encode(errors="replace") for piece in pieces)
