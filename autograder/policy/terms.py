"""An assignment as one course sets it: the exercises and questions that count, and the secret scheme."""

from collections.abc import Mapping

from autograder.authoring import Assignment, Exercise
from autograder.authoring.compiler import compile_kit
from autograder.authoring.notebooks import preamble
from autograder.errors import UserError
from autograder.grading.scheme import Scheme, worth
from autograder.kit import Kit
from autograder.policy.course_file import Choice, Terms
from autograder.source import standalone


def exercise_points(assignment: Assignment, terms: Terms) -> dict[str, float]:
    usual = {exercise.id: exercise.points for exercise in assignment.exercises}
    chosen = _chosen(usual, terms.exercises, "exercise", assignment)
    if not sum(chosen.values()):
        raise UserError(f"The course file gives no points for any exercise of assignment {assignment.id}.")
    return chosen


def question_points(assignment: Assignment, terms: Terms) -> dict[str, float]:
    return _chosen({q.id: q.points for q in assignment.questions}, terms.questions, "question", assignment)


def all_points(assignment: Assignment, terms: Terms) -> dict[str, float]:
    return exercise_points(assignment, terms) | question_points(assignment, terms)


def full_credit(assignment: Assignment, terms: Terms) -> list[str]:
    graded = all_points(assignment, terms)
    if unknown := [name for name in terms.full_credit if name not in graded]:
        raise UserError(
            f"The course file gives `full_credit` for `{unknown[0]}`, and assignment {assignment.id} grades only "
            f"{', '.join(graded)}."
        )
    return [name for name in graded if name in terms.full_credit]


def _chosen(
    usual: dict[str, float], choice: Choice | None, kind: str, assignment: Assignment
) -> dict[str, float]:
    if choice is None:
        return usual
    if unknown := [name for name in choice if name not in usual]:
        raise UserError(
            f"The course file names the {kind} `{unknown[0]}`, and assignment {assignment.id} has only "
            f"{', '.join(usual)}."
        )
    return {name: usual[name] if (own := choice[name]) is None else own for name in usual if name in choice}


def secret_scheme(
    assignment: Assignment,
    seed: str,
    terms: Terms | None = None,
    library: Mapping[str, str] | None = None,
    public: Mapping[str, Kit] | None = None,
) -> Scheme:
    """`public` holds the kits of the students' own checks. Those that it lacks are compiled, which takes seconds."""
    points = exercise_points(assignment, terms or Terms())
    order = [exercise.id for exercise in assignment.exercises]
    chosen = [exercise for exercise in assignment.exercises if exercise.id in points]
    return Scheme(
        kits=[worth(compile_kit(exercise, f"secret/{seed}"), points[exercise.id]) for exercise in chosen],
        stand_ins=_stand_ins(assignment),
        earlier=[definition.__name__ for definition in assignment.earlier],
        public={exercise.id: _public_kit(exercise, (public or {}).get(exercise.id)) for exercise in chosen},
        library=dict(library or {}),
        preamble=preamble(assignment),
        starters=[exercise.untouched() for exercise in chosen if exercise.starter],
        skipped={name: [x for x in order[: order.index(name)] if x not in points] for name in points},
    )


def public_scheme(assignment: Assignment, library: Mapping[str, str], public: Mapping[str, Kit]) -> Scheme:
    """Every exercise, on the cases of the students' own checks. It needs no seed, and is the same in every term."""
    return Scheme(
        kits=[_public_kit(exercise, public.get(exercise.id)) for exercise in assignment.exercises],
        stand_ins=_stand_ins(assignment),
        earlier=[definition.__name__ for definition in assignment.earlier],
        library=dict(library),
        preamble=preamble(assignment),
        starters=[exercise.untouched() for exercise in assignment.exercises if exercise.starter],
    )


def _stand_ins(assignment: Assignment) -> dict[str, str]:
    references = [*assignment.earlier, *(exercise.reference for exercise in assignment.exercises)]
    return {reference.__name__: standalone(reference) for reference in references}


def _public_kit(exercise: Exercise, stored: Kit | None) -> Kit:
    is_current = stored and list(stored.groups) == [group.name for group in exercise.groups]
    return stored if stored and is_current else compile_kit(exercise)
