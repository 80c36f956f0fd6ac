"""What a graded folder can give a comparison: the work itself, and its wrong results. It is only read."""

from pathlib import Path

from autograder.errors import UserError
from autograder.grading.journal import Journal
from autograder.grading.received import Received
from autograder.grading.results import last_results
from autograder.intake.submissions import Class, Submission
from autograder.similarity.works import Aspect, Kind, Work


def is_graded(place: Path) -> bool:
    return (place / "results.json").is_file() and (place / "journal").is_dir()


class Graded:
    def __init__(self, folder: Path, assignment: str) -> None:
        if not (results := last_results(folder)):
            raise UserError(f"{folder} has no results.json. Give the --out folder of `course grade`.")
        if results.assignment != assignment:
            raise UserError(f"{folder} has the grades of assignment {results.assignment}, not {assignment}.")
        self.folder, self._results, students = folder, results, results.students
        self._journal = Journal(folder)
        self._ids = {alias: s.student_id for s in students for alias in s.aliases}
        self._ids |= {s.student_id: s.student_id for s in students}

    def as_class(self) -> Class:
        """Every batch that it was given, from its own copies. Of several attempts, the one that counts."""
        received, students = Received(self.folder), {s.student_id: s for s in self._results.students}
        submissions = []
        for sender in received.senders(self._results):
            if sender.attempts and (student := students.get(sender.student_id)):
                by_time = {a.submitted.isoformat(" ", "seconds"): a for a in sender.attempts if a.submitted}
                attempt = by_time.get(student.submitted, sender.attempts[-1])
                kept = received.path_of(attempt.content) if attempt.content else None
                doubt = attempt.doubt or "The graded folder has no copy of it. Give the download itself."
                submissions.append(
                    Submission(
                        student.student_id, [], student.name, doubt=doubt, group=attempt.group, kept=kept
                    )
                )
        return Class(submissions, [], self._results.synthetic)

    def add_wrong_outputs(self, work: Work) -> bool:
        """Says whether this very work was graded, and by a release that notes wrong results."""
        record = self._journal.read(self._ids.get(work.id, work.id))
        if not (record and record.mark.exercises):
            return False
        for name, code in record.code.items():
            sources = (
                [source.strip() for source in work.plans[name].sources] if name in work.plans else [code]
            )
            if code not in sources or record.mark.exercises[name].unlisted is None:
                return False
        for name, mark in record.mark.exercises.items():
            if mark.unlisted and name in work.plans:
                work.add(Aspect(Kind.OUTPUT, name), [int(mark.unlisted, 16)])
        return True
