"""Running answers on the public cases, in the grader's sandbox, to find those that go wrong in the same way."""

import tempfile
from collections.abc import Callable, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from autograder.grading.pool import run_all
from autograder.grading.results import ExerciseMark
from autograder.grading.runs import Runs
from autograder.grading.scheme import Scheme
from autograder.isolation.sandbox import Sandbox
from autograder.similarity.works import Aspect, Kind, Work


class _Answer(NamedTuple):
    work: int
    exercise: str


def run_for_wrong_outputs(
    works: Sequence[Work], scheme: Scheme, sandboxes: Sequence[Sandbox], advance: Callable[[], None]
) -> None:
    """Each answer whose wrong results match no known mistake gets them as a feature.

    Of answers with one structure, the first is run. The rest are run only if it has such results.
    """
    firsts, first_like = dict[tuple[str, int], _Answer](), dict[_Answer, _Answer]()
    for place, work in enumerate(works):
        for name in work.plans:
            structure = hash(frozenset(work.features[Aspect(Kind.SPELLING, name)].tolist()))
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
