"""From what the grader found, what a person marked and when the work came, to a student's score."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from autograder.grading.results import StudentMark
from autograder.marks.sheet import CODING, DAYS_LATE, EXTRA, TOTAL, Mark
from autograder.policy.deadlines import days_late
from autograder.policy.lateness import LatePolicy

__all__ = ["Totals", "days_late"]


@dataclass(frozen=True)
class Totals:
    """`questions` is empty until a written answer has been marked, so that no score lacks points in silence."""

    exercises: Mapping[str, float]
    questions: Mapping[str, float]
    policy: LatePolicy
    full_credit: Collection[str] = ()
    missing_is_zero: bool = False

    @property
    def max_score(self) -> float:
        return round(sum(self.exercises.values()) + sum(self.questions.values()), 6)

    def settle(self, student: StudentMark, blank: set[str], marks: Mapping[str, Mark]) -> StudentMark:
        """`blank` holds the questions that were left untouched, which earn 0 without anybody reading them."""
        given = {item: mark.points for item, mark in marks.items() if mark.points is not None}
        if student.status != "missing":
            student, given = self._credited(student, given)
        overrides = {item: given[item] for item in (*self.exercises, CODING, EXTRA, TOTAL) if item in given}
        written = {name: given.get(name, 0.0) for name in self.questions if name in given or name in blank}
        student = replace(
            student,
            overrides=overrides,
            written=written,
            days_late=given.get(DAYS_LATE, student.days_late),
            comments={item: mark.comment for item, mark in marks.items() if mark.comment},
        )
        if TOTAL in given:
            return replace(student, status="graded", score=given[TOTAL])
        points = {name: mark.points for name, mark in student.exercises.items()} | overrides
        if CODING not in given and not points.keys() >= self.exercises.keys():
            is_zero = self.missing_is_zero and student.status == "missing"
            is_spared = (
                student.is_excused or student.has_time_left or student.submitted or overrides or written
            )
            return replace(student, score=0) if is_zero and not is_spared else student
        coding = given[CODING] if CODING in given else sum(points[name] for name in self.exercises)
        earned = coding + sum(written.values())
        penalty = round(self.policy.penalty(student.days_late or 0, earned, self.max_score), 6)
        return replace(
            student,
            status="graded",
            score=round(max(0.0, earned - penalty + given.get(EXTRA, 0)), 6),
            penalty=penalty,
            unmarked=[name for name in self.questions if name not in written],
        )

    def _credited(
        self, student: StudentMark, given: dict[str, float]
    ) -> tuple[StudentMark, dict[str, float]]:
        """Full credit comes before the grader's points and a person's alike."""
        exercises = {
            name: replace(mark, points=self.exercises[name]) if name in self.full_credit else mark
            for name, mark in student.exercises.items()
        }
        most = {**self.exercises, **self.questions}
        by_hand = [name for name in self.full_credit if name in given or name in self.questions]
        return replace(student, exercises=exercises), given | {n: most[n] for n in by_hand if n in most}
