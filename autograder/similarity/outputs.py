"""Finding answers that go wrong in the same way: from a graded folder, or by running them in the sandbox."""

import tempfile
from collections.abc import Callable, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from autograder.errors import UserError
from autograder.grading.journal import Journal
from autograder.grading.pool import run_all
from autograder.grading.results import ExerciseMark, last_results
from autograder.grading.runs import Runs
from autograder.grading.scheme import Scheme
from autograder.isolation.sandbox import Sandbox
from autograder.similarity.works import Aspect, Kind, Work


class _Answer(NamedTuple):
    work: int
    exercise: str


class Graded:
    """A folder that `course grade` wrote."""

    def __init__(self, folder: Path, assignment: str) -> None:
        if not (results := last_results(folder)):
            raise UserError(f"{folder} has no results.json. Give the --out folder of `course grade`.")
        if results.assignment != assignment:
            raise UserError(f"{folder} has the grades of assignment {results.assignment}, not {assignment}.")
        self._journal, students = Journal(folder), results.students
        self._ids = {alias: s.student_id for s in students for alias in s.aliases}
        self._ids |= {s.student_id: s.student_id for s in students}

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


def run_for_wrong_outputs(
    works: Sequence[Work], scheme: Scheme, sandboxes: Sequence[Sandbox], advance: Callable[[], None]
) -> None:
    """Each answer whose wrong results match no known mistake gets them as a feature.

    Of answers with one structure, the first is run. The rest are run only if it has such results.
    """
    firsts, first_like = dict[tuple[str, int], _Answer](), dict[_Answer, _Answer]()
    for place, work in enumerate(works):
        for name in work.plans:
            structure = hash(frozenset(work.features[Aspect(Kind.STRUCTURE, name)].tolist()))
            answer = _Answer(place, name)
            first_like[answer] = firsts.setdefault((name, structure), answer)
    found = _behaviours(set(firsts.values()), works, scheme, sandboxes, advance)
    if rest := {answer for answer, first in first_like.items() if first in found and answer != first}:
        found |= _behaviours(rest, works, scheme, sandboxes, lambda: None)
    for answer, behaviour in found.items():
        works[answer.work].add(Aspect(Kind.OUTPUT, answer.exercise), [int(behaviour, 16)])


def _behaviours(
    answers: Set[_Answer],
    works: Sequence[Work],
    scheme: Scheme,
    sandboxes: Sequence[Sandbox],
    advance: Callable[[], None],
) -> dict[_Answer, str]:
    """The markers may be other processes, so they leave what they find in files."""
    with tempfile.TemporaryDirectory() as folder:

        def run(place: int, sandbox: Sandbox) -> bool:
            runs = Runs(scheme, sandbox)
            for kit in scheme.kits:
                if _Answer(place, kit.id) in answers:
                    verdict = runs.for_points(kit, works[place].plans[kit.id])
                    if behaviour := ExerciseMark.of(verdict).unlisted:
                        Path(folder, f"{place} {kit.id}").write_text(behaviour)
            sandbox.reset()
            return True

        run_all(run, len(works), sandboxes, advance)
        files = {answer: Path(folder, f"{answer.work} {answer.exercise}") for answer in sorted(answers)}
        return {answer: file.read_text() for answer, file in files.items() if file.exists()}
