"""Which of a person's marks count, now that the points or the answers may be others than they saw."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.grading.results import ClassResults, StudentMark
from autograder.marks.edits import limits_of
from autograder.marks.entries import CODING, DAYS_LATE, EXTRA, Mark, shown
from autograder.marks.merging import Answers, Opinions, merge
from autograder.marks.returns import MAIN, Given
from autograder.marks.sheet import MarkSheet

Marks = Mapping[str, Mapping[str, Mark]]  # By student and item.

_UNTIMED = "(Marked as late, with no time given.)"


class HandMarks:
    """The marks of all the sheets, and then the `outside` ones. Making it stops at any that cannot be meant.

    `questions` is empty until a written answer has been marked, and `max_score` takes them in from then on.
    """

    def __init__(
        self,
        sheet: MarkSheet,
        outside: Marks,
        results: ClassResults,
        returned: Sequence[Given] = (),
        answers: Answers | None = None,
    ) -> None:
        self.sheet = sheet
        self._to_mark = [name for name in results.question_points if name not in results.full_credit]
        self._own = sheet.typed(limits_of(results))
        typed = [
            (item, mark) for own in (*self._own.values(), *outside.values()) for item, mark in own.items()
        ]
        for given in returned:
            if place := sheet.place_of(given.student, given.item, given.mark, limits_of(results)):
                typed.append((place[1], given.mark))
        is_begun = any(item in results.question_points and mark.points is not None for item, mark in typed)
        self.questions = results.question_points if is_begun or not self._to_mark else {}
        self.max_score = round(sum(results.max_points.values()) + sum(self.questions.values()), 6)
        self._limits = limits_of(replace(results, max_score=self.max_score))
        limits = self._limits | {EXTRA: self.max_score}
        self.merged = merge(sheet, returned, answers or {}, limits)
        self._typed = _joined(self._with_merged(self._own), outside)
        self._marks = _joined(self._with_merged(sheet.marks(limits)), outside)
        for who, own in self.merged.items():  # A mark from outside must not settle a dispute.
            self._marks[who] |= {item: Mark(None) for item, said in own.items() if said.is_disputed}

    def given(self, item: str) -> set[str]:
        """The students who have points for it."""
        return {student for student in self._typed if self._points(student, item) is not None}

    def of(self, student: str, answers: Mapping[str, str | None]) -> tuple[dict[str, Mark], list[str]]:
        """The marks that count, and the questions whose answers have changed. A blank one loses its mark."""
        stale = [
            name
            for name, answer in answers.items()
            if name in self._to_mark
            and self.sheet.is_stale(student, name, shown(answer), self._points(student, name))
        ]
        marks = self._marks.get(student, {})
        return {item: mark for item, mark in marks.items() if item not in stale or answers[item] != ""}, stale

    def opinions(self) -> dict[str, dict[str, Opinions]]:
        """Also on the items that have just the one mark."""
        return {
            who: {item: Opinions([Given(who, item, mark, MAIN)]) for item, mark in own.items()}
            | self.merged.get(who, {})
            for who, own in self._marks.items()
        }

    def offer_rows(self, students: Sequence[StudentMark], answers: Answers, penalise: bool) -> None:
        """First the work that could not be graded, then one question after another."""
        for student in students:
            if student.status == "needs_review":
                self._offer(student.student_id, CODING, student.reason)
            if student.days_late is None and penalise:
                self._offer(student.student_id, DAYS_LATE, _UNTIMED)
        for name in self._to_mark:
            for who, own in answers.items():
                if own[name] != "" or self.sheet.has_row(who, name):
                    self._offer(who, name, shown(own[name]))
        for who, marks in self._own.items():
            for item, mark in marks.items():
                if mark.points is not None and mark.out_of is None and item in self._limits:
                    self.sheet.note_maximum(who, item, self._limits[item])
        self.sheet.annotate({student.student_id: student.name for student in students})

    def _with_merged(self, marks: Marks) -> dict[str, dict[str, Mark]]:
        return {
            who: {
                **marks.get(who, {}),
                **{item: said.mark for item, said in self.merged.get(who, {}).items()},
            }
            for who in dict.fromkeys([*marks, *self.merged])
        }

    def _offer(self, student: str, item: str, answer: str) -> None:
        self.sheet.offer(student, item, self._limits.get(item), answer, self._points(student, item))

    def _points(self, student: str, item: str) -> float | None:
        return self._typed.get(student, {}).get(item, Mark(None)).points


def _joined(first: Marks, second: Marks) -> dict[str, dict[str, Mark]]:
    """Where both have points, or both a comment, those of `first` count."""
    marks = {who: dict(own) for who, own in second.items()}
    for who, own in first.items():
        for item, mark in own.items():
            other = marks.setdefault(who, {}).get(item, mark)
            points = other.points if mark.points is None else mark.points
            marks[who][item] = Mark(points, mark.comment or other.comment)
    return marks
